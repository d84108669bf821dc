"""Which of a study's responses a run covers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from annotation.models import Panel, Rater, Round, SampledItem, Study
from annotation.responses import responses_to_score
from annotation.sample.drawing import tags_in
from metadata.datasets.browsing import tagged
from metadata.lib.errors import Problem, Refused
from metadata.lib.wording import counted
from metadata.models import Response


@dataclass(frozen=True)
class RunScope:
    """Given together, they narrow one another in this order."""

    panel_sample: bool = False
    subset: str = ""
    first: int | None = None  # Instances, with every system's response, so that systems stay comparable.

    @classmethod
    def picked_from(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{each.name: values[each.name] for each in fields(cls) if each.name in values})

    def __str__(self) -> str:
        words = {
            "the panel's sample": self.panel_sample,
            f"subset {self.subset}": self.subset,
            f"the first {counted(self.first or 0, 'instance')}": self.first,
        }
        return ", ".join(word for word, chosen in words.items() if chosen) or "the whole study"

    def stored(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if value}


WHOLE_STUDY = RunScope()


def responses_within(study: Study, scope: RunScope = WHOLE_STUDY) -> QuerySet[Response]:
    """In the study's random order, so that a run stopped early leaves a random sample."""
    items = study.items.filter(retired=False)
    if scope.panel_sample:
        given = study.kind.model.objects.counted(study)
        ids = given.filter(rater__kind=Rater.Kind.HUMAN).values_list("criterion__item", flat=True).order_by().distinct()
        # As a subquery, it would nest the queries that use these responses deeper than SQLite can parse.
        scored = RawSQL(",".join(map(str, ids)) or "NULL", [])
        items = items.filter(Q(pk__in=_to_be_labeled(study).values("item")) | Q(pk__in=scored))
        if not items.exists():
            hint = "Draw a sample, launch the panel or import people's scores first."
            raise Refused(Problem("This study's panel has no sample yet.", hint, field="panel_sample"))
    if scope.subset:
        known = subsets_of(study)
        if scope.subset in known:
            items = items.filter(instance__in=tagged(study.dataset.instances.all(), {"subset": scope.subset}))
        if scope.subset not in known or not items.exists():
            hint = f"The study's subsets: {', '.join(known) or 'none'}."
            raise Refused(Problem(f"No instance is in {scope}.", hint, field="subset"))
    if scope.first:
        items = items.order_by("position")[: min(scope.first, 2**31)]
    return responses_to_score(items).order_by("in_studies__item__position", "pk")


def _to_be_labeled(study: Study) -> QuerySet[SampledItem]:
    """Until a sample is chosen a panel's draws are the whole study, which nobody will label unless it is launched."""
    drawn = SampledItem.objects.filter(round__study=study, round__purpose=Round.Purpose.REAL)
    state = Panel.objects.get(study=study).state
    is_launched = state != Panel.State.DRAFT and not study.rounds.filter(before_launch=True, is_open=True).exists()
    is_sample = study.items.filter(retired=False).exclude(pk__in=drawn.values("item")).exists()
    return drawn if state != Panel.State.CLOSED and (is_launched or is_sample) else drawn.none()


def require_scores(study: Study, what: str) -> None:
    if study.compares:
        message = f"Study '{study}' compares responses, and {what} needs scores."
        raise Refused(Problem(message, "Use a study that asks for scores."))


def subsets_of(study: Study) -> list[str]:
    return tags_in(study, "subsets")
