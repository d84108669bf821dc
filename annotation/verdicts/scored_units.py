"""Units with their scores, for those who browse them, review them and set gold scores."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Case, Count, F, Max, Min, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce

from annotation.models import SCORES, Criterion, GoldScore, Item, Round, Score, Study, StudyResponse
from annotation.models.scores import shown
from annotation.models.verdicts import response_is_held
from annotation.responses import responses_to_score
from annotation.reuse.scores import for_each_system, sharers, shares_scores
from annotation.turns import text_through, units_among
from annotation.verdicts.filters import Query, shown_scores
from annotation.verdicts.units import Common, GivenVerdict, ReadUnit, add_verdicts
from metadata.lib.errors import Problem, Refused
from metadata.lib.hiding import hidden
from metadata.lib.samples import response_name
from metadata.lib.scales import skills_by_scale
from metadata.models import Response


@dataclass(frozen=True)
class GivenScore(GivenVerdict):
    value: float | None


@dataclass(kw_only=True)
class ScoredUnit(ReadUnit):
    kind = SCORES
    response: Response
    served: list[tuple[str, int]] = field(default_factory=list)  # The systems and samples that its scores serve.

    @property
    def systems(self) -> list[str]:
        return list(dict.fromkeys(system for system, _ in self.served))

    @property
    def title(self) -> str:
        return " = ".join(response_name(*each) for each in self.served)

    @property
    def system(self) -> str:
        """The response's own, unless that has since been given another text."""
        return name if (name := self.response.system.name) in self.systems else self.systems[0]

    @property
    def text(self) -> str:
        return text_through(self.criterion.turn, self.criterion.item.instance, self.response)

    @property
    def responses(self) -> list[Response]:
        return [self.response]

    def shown(self, value: float | None) -> str:
        return shown(value)

    def verdict(self, row: Any, common: Common) -> GivenScore:
        return GivenScore(*common, shown=shown(row.given and round(row.given, 3)), value=row.given)

    def choices(self) -> dict[str, Any]:
        return {shown(value): value for value in (*self.criterion.skill.scale, None)}


def scored_units(study: Study, ids: Iterable[tuple[int, int]], query: Query | None = None) -> list[ScoredUnit]:
    """The units with these (criterion, response) ids, in that order, each with the scores that count."""
    ids = list(ids)
    criteria = Criterion.objects.select_related("skill", "item__instance").in_bulk({each[0] for each in ids})
    responses = Response.objects.select_related("system").in_bulk({each[1] for each in ids})
    units = [ScoredUnit(criterion=criteria[criterion], response=responses[response]) for criterion, response in ids]
    add_verdicts(units, SCORES, shown_scores(study, query or {}))
    served = _systems_served(study, list(criteria)) if shares_scores(study) else {}
    for unit in units:
        unit.served = sorted(served.get(unit.ids) or [(unit.response.system.name, unit.response.sample)])
    return units


def _systems_served(study: Study, criteria: list[int]) -> dict[tuple[int, int], set[tuple[str, int]]]:
    """By unit. One that has no score yet names those that its scores will serve."""
    held = StudyResponse.objects.filter(item__criteria__in=criteria, retired=False)
    to_come = held.values_list(
        "item__criteria", Coalesce("same_as", "response"), "response__system__name", "response__sample"
    )
    given = Score.objects.counted(study).filter(pk__in=Score.objects.filter(criterion__in=criteria))
    served: dict[tuple[int, int], set[tuple[str, int]]] = {}
    scored = for_each_system(given, study).values_list("criterion", "response", "served_system", "served_sample")
    for rows in (to_come, scored):
        found = defaultdict(set)
        for criterion, response, system, sample in rows:
            found[criterion, response].add((system, sample))
        served |= found
    return served


def responses_of(item: Item) -> QuerySet[Response]:
    """With the replaced ones whose text a system still has."""
    return Response.objects.filter(in_studies__in=item.study_responses.filter(response_is_held("item")))


def scored_units_of(item: Item) -> list[ScoredUnit]:
    criteria = dict(item.criteria.values_list("pk", "turn"))
    # A file may have given scores of its own to a response that shares another's.
    own = Score.objects.on_held_text().filter(~hidden("rater__study"), criterion__in=list(criteria)).values("response")
    listed = Response.objects.filter(Q(pk__in=responses_to_score([item])) | Q(pk__in=own))
    ids = listed.order_by("system__name", "sample", "pk").values_list("pk", flat=True)
    return scored_units(item.study, units_among(item, criteria, ids))


def spread_scores(units: QuerySet[Any, Any], study: Study) -> QuerySet[Any, Any]:
    """N/A against a score is as wide as the scale, and follows its two ends. Widths are shares of the scale."""
    span: Value | Max = Value(len(study.rubric.longest_scale) - 1.0)
    if not study.rubric.has_one_scale:
        scales = skills_by_scale(study.rubric.scales).items()
        span = Max(Case(*(When(criterion__skill__name__in=names, then=len(scale) - 1.0) for scale, names in scales)))
    units = units.annotate(numbers=Count("value"), spread=(Max("value") - Min("value")) / span)
    units = units.annotate(width=Case(When(numbers__lt=F("given"), then=1.0), default=F("spread")))
    return units.filter(numbers__gt=0, width__gt=0)


def check_score(value: Any, criterion: Criterion) -> None:
    if value is not None and value not in (scale := criterion.skill.scale):
        raise Refused(Problem(f"{value} is not on the scale.", f"Give {scale[0]} to {scale[-1]}, or N/A."))


def gradable_scores(round_: Round) -> tuple[QuerySet[GoldScore], str]:
    systems = round_.systems.all()
    gold = GoldScore.objects.filter(response_is_held("criterion__item"), response__system__in=systems)
    gold = gold.exclude(response__in=sharers(round_.study.items.all()).values("response"))
    return gold, f"a response of: {', '.join(map(str, systems))}"
