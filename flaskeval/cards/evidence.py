"""Who really scored what. The card speaks from the scores that count, never from what was only set up."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Count, Max, Min, Q

from annotation.models import Assignment, Criterion, Panel, Rater, Round, Study
from annotation.models.verdicts import BY_A_PANEL
from annotation.reuse.scores import sharers
from annotation.sample.identity_leaks import Leak, find_leaks
from flaskeval.cards.card import CardEntry
from flaskeval.reports.cache import kept_report
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.data.study.departures import departures
from flaskeval.reports.data.study.tables import reported_responses
from flaskeval.reports.report import Report
from flaskeval.statistics.estimate import CONFIDENCE
from judging.models import Judge
from metadata.lib.wording import counted


@dataclass
class Group:
    """Raters of one kind whose scores came the same way. A labeler can have both imported scores and their own."""

    raters: list[Rater] = field(default_factory=list)
    items: set[int] = field(default_factory=set)
    scores: int = 0

    def __bool__(self) -> bool:
        return bool(self.scores)


@dataclass
class Sources:
    here: Group = field(default_factory=Group)
    imported: Group = field(default_factory=Group)
    simulated: Group = field(default_factory=Group)

    def __bool__(self) -> bool:
        return bool(self.here or self.imported or self.simulated)


class Evidence(ABC):
    """Each kind of verdict has a subclass, which words what differs between scoring and comparing."""

    subject: str  # What one verdict is about.
    judges_task: str
    methods_give_labelers_task: bool

    def __init__(self, study: Study) -> None:
        self.study, kind = study, study.kind
        self.noun, self.nouns, self.scored = kind.noun, kind.plural, kind.participle
        self.counted = scores = kind.model.objects.counted(study)
        self.panel = Panel.objects.get(study=study)
        self.report: Report = kept_report(study, Options()).report
        self.departures = departures(study, Options())
        self.raters = list(study.raters.select_related("user"))
        self.systems = list(study.systems.all())
        self.instances = study.items.filter(retired=False).count()
        self.criteria = Criterion.objects.filter(item__study=study, item__retired=False)
        self.skills = list(study.rubric.skills.filter(pk__in=self.criteria.values("skill")))
        self.models = list(
            Judge.objects.filter(rater__study=study).select_related("rater__study", "run").order_by("rater")
        )
        self.people, self.judges = Sources(), Sources()
        self.items_of: dict[int, set[int]] = {}
        self._sort_scores()
        self.scored_items = set().union(*self.items_of.values())

        self.systems_of: dict[int, set[int]] = {}  # By rater.
        ids = dict(study.dataset.systems.values_list("name", "pk"))
        served, _, names = reported_responses(study, Options())
        for rater, *systems in served.values_list("rater", *names).distinct():
            self.systems_of.setdefault(rater, set()).update(ids[name] for name in systems)
        if study.compares:
            equal = set(sharers(study.items.all()).values_list("same_as__system", "response__system"))
            for own in self.systems_of.values():
                own |= {system for first, system in equal if first in own}
        self.scored_systems = set().union(*self.systems_of.values())
        self.given_here = scores.filter(BY_A_PANEL)
        worked = Q(pk__in=self.given_here.values("assignment__sampled__round"))
        if study.made_like:
            filled = Assignment.objects.filter(rater__in=self.people.here.raters, state=Assignment.State.SUBMITTED)
            worked |= Q(pk__in=filled.values("sampled__round"), purpose=Round.Purpose.REAL)
        self.worked_rounds = list(Round.objects.filter(worked).prefetch_related("systems"))
        units = scores.filter(rater__kind=Rater.Kind.HUMAN).values("criterion", kind.subject).annotate(size=Count("pk"))
        sizes = units.aggregate(fewest=Min("size"), most=Max("size"))
        self.labelers_per_unit: tuple[int, int] = (sizes["fewest"] or 0, sizes["most"] or 0)

    def _sort_scores(self) -> None:
        raters = {rater.pk: rater for rater in self.raters}
        rows = (
            self.counted.filter(rater__in=list(raters))
            .values_list("rater", "criterion__item")
            .annotate(assigned=Count("pk", filter=BY_A_PANEL), loose=Count("pk", filter=~BY_A_PANEL))
            .order_by("rater__name")
        )
        for pk, item, assigned, loose in rows:
            rater = raters[pk]
            self.items_of.setdefault(pk, set()).add(item)
            sources = self.people if rater.kind == Rater.Kind.HUMAN else self.judges
            if rater.simulated:
                shares = [(sources.simulated, assigned + loose)]
            elif rater.kind == Rater.Kind.HUMAN:
                shares = [(sources.here, assigned), (sources.imported, loose)]
            else:
                shares = [(sources.imported if rater.imported else sources.here, loose)]
            for group, count in shares:
                if count:
                    group.scores += count
                    group.items.add(item)
                    if rater not in group.raters[-1:]:
                        group.raters.append(rater)

    def covers_all(self, rater: int) -> bool:
        """Of what anyone scored."""
        return (self.items_of[rater], self.systems_of[rater]) == (self.scored_items, self.scored_systems)

    def reach(self, rater: int) -> str:
        """How much of the study a judge covered."""
        items, systems = len(self.items_of[rater]), len(self.systems_of[rater])
        told = (f"{items:,} of " if items < self.instances else "") + counted(self.instances, "instance")
        return told + (f", for {systems} of the {len(self.systems)} systems" if systems < len(self.systems) else "")

    @cached_property
    def leaks(self) -> list[Leak]:
        return find_leaks(self.study)

    @property
    def has_subquestions(self) -> bool:
        return self.criteria.exclude(subquestion="").exists()

    @property
    def has_imports(self) -> bool:
        return bool(self.people.imported or self.judges.imported)

    @property
    def has_real_people(self) -> bool:
        return bool(self.people.here or self.people.imported)

    @property
    def labelers_in_words(self) -> str:
        if not self.people.simulated:
            return "labelers"
        return "real and simulated labelers" if self.has_real_people else "simulated labelers"

    def intervals(self) -> str:
        return (
            f"Intervals are {CONFIDENCE:.0%}, from the bias-corrected jackknife over instances "
            f"(seed {self.report.options.seed})."
        )

    def not_applicable(self) -> str:
        return ""

    @abstractmethod
    def unit(self) -> str: ...

    @abstractmethod
    def answers(self) -> str: ...

    @abstractmethod
    def answers_entry(self) -> CardEntry: ...

    @abstractmethod
    def design(self) -> str: ...

    @abstractmethod
    def labelers_task(self) -> str: ...

    @abstractmethod
    def tolerance(self) -> str: ...

    @abstractmethod
    def metrics(self) -> str: ...

    @property
    @abstractmethod
    def headlines(self) -> list[str]: ...
