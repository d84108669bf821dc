"""Units with their preferences, for those who browse them, review them and set gold preferences."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce, Least

from annotation.models import (
    PREFERENCES,
    Criterion,
    GoldPreference,
    Item,
    Pair,
    Preference,
    Round,
    Study,
    StudyResponse,
    Winner,
)
from annotation.pairs import pairs_in
from annotation.turns import units_among
from annotation.verdicts.filters import Query, with_tags
from annotation.verdicts.units import Common, GivenVerdict, ReadUnit, add_verdicts
from metadata.lib.errors import Problem, Refused
from metadata.models import Response

_LOOKUPS = {
    "instance": "criterion__item__instance__key",
    "skill": "criterion__skill__name",
    "rater": "rater__name",
    "kind": "rater__kind",
}
PREFERENCE_FILTERS = (*_LOOKUPS, "system", "verdict", "domain", "difficulty", "task", "subset", "where")
_DECIDED = [Winner.A, Winner.B]
VERDICTS = {
    "tie": Q(winner=Winner.TIE),
    "flip": Q(when_a_first__in=_DECIDED, when_b_first__in=_DECIDED) & ~Q(when_a_first=F("when_b_first")),
}


@dataclass(frozen=True)
class GivenPreference(GivenVerdict):
    winner: str
    when_a_first: str
    when_b_first: str

    @property
    def is_flip(self) -> bool:
        return {self.when_a_first, self.when_b_first} == {"a", "b"}

    @property
    def remark(self) -> str:
        """What the order of the two did to a judge's verdict."""
        if not self.when_a_first:
            return ""
        if self.is_flip:
            return f"Flipped: it chose whichever came {'first' if self.when_a_first == Winner.A else 'second'}."
        return "The same in both orders." if self.when_a_first == self.when_b_first else "A tie in one of the orders."


@dataclass(kw_only=True)
class ComparedUnit(ReadUnit):
    kind = PREFERENCES
    pair: Pair
    names: tuple[str, str]  # Of the systems that have each of its two texts.

    @property
    def title(self) -> str:
        return " vs ".join(self.names)

    @property
    def responses(self) -> list[Response]:
        return [self.pair.response_a, self.pair.response_b]

    def shown(self, value: str) -> str:
        return {"a": self.names[0], "b": self.names[1], "tie": "Tie"}[value]

    def verdict(self, row: Any, common: Common) -> GivenPreference:
        said = {name: getattr(row, name) for name in ("winner", "when_a_first", "when_b_first")}
        return GivenPreference(*common, shown=self.shown(row.winner), **said)

    def choices(self) -> dict[str, Any]:
        return {winner: winner for winner in Winner.values}


def matching_preferences(study: Study, query: Query) -> QuerySet[Preference]:
    """Any one of a filter's values will do, except that two systems or more mean the pairs among them."""
    found: QuerySet[Preference] = with_tags(Preference.objects.counted(study), study, query)
    found = found.filter(**{f"{lookup}__in": query[name] for name, lookup in _LOOKUPS.items() if query.get(name)})
    if systems := set(query.get("system", ())):
        held = StudyResponse.objects.filter(item__study=study, retired=False, response__system__name__in=systems)
        first = held.values(first=Coalesce("same_as", "response"))
        a, b = (
            Q(**{f"{side}__in": held.values("response")}) | Q(**{f"{side}__in": first})
            for side in PREFERENCES.responses
        )
        found = found.filter(a & b if len(systems) > 1 else a | b)
    if query.get("verdict"):
        found = found.filter(Q(*(VERDICTS.get(name, Q(pk=0)) for name in query["verdict"]), _connector=Q.OR))
    return found


def find_compared(study: Study, query: Query) -> Any:
    """The (criterion, pair) ids, in order, of the units that a page's address asks for."""
    ids = matching_preferences(study, query).values_list("criterion", "pair")
    return ids.order_by("criterion_id", "pair_id").distinct()


def compared_units(study: Study, ids: Iterable[tuple[int, int]], query: Query | None = None) -> list[ComparedUnit]:
    """The units with these (criterion, pair) ids, in that order, each with the preferences that count."""
    ids = list(ids)
    criteria = Criterion.objects.select_related("skill", "item__instance").in_bulk({each[0] for each in ids})
    pairs = Pair.objects.select_related("response_a__system", "response_b__system").in_bulk({each[1] for each in ids})
    held = StudyResponse.objects.filter(item__in={pair.item_id for pair in pairs.values()}, retired=False)
    systems = defaultdict(list)
    for first, name in held.order_by("pk").values_list(Coalesce("same_as", "response"), "response__system__name"):
        systems[first].append(name)

    def names(pair: Pair) -> tuple[str, str]:
        a, b = (
            " = ".join(([] if pair.is_served else systems[each.pk]) or [each.system.name])
            for each in (pair.response_a, pair.response_b)
        )
        return a, b

    units = [ComparedUnit(criterion=criteria[on], pair=pairs[pair], names=names(pairs[pair])) for on, pair in ids]
    add_verdicts(units, PREFERENCES, Preference.objects.counted(study))
    return units


def compared_units_of(item: Item) -> list[ComparedUnit]:
    criteria = dict(item.criteria.values_list("pk", "turn"))
    pairs = item.pairs.filter(retired=False).order_by("-is_sampled", "pk").values_list("pk", flat=True)
    units = compared_units(item.study, units_among(item, criteria, pairs))
    return [unit for unit in units if unit.verdicts or not unit.pair.is_served]


def split_votes(units: QuerySet[Any, Any], study: Study) -> QuerySet[Any, Any]:
    """Opposite winners are wider than a winner against a tie."""
    width = Least(*(Count("pk", filter=Q(winner=side)) for side in (Winner.A, Winner.B)))
    return units.annotate(width=width, spread=Count("winner", distinct=True)).filter(spread__gt=1)


def check_winner(value: Any, criterion: Criterion) -> None:
    if value not in Winner.values:
        raise Refused(Problem(f"{value} is not a winner.", "Give a, b or tie."))


def gradable_preferences(round_: Round) -> tuple[QuerySet[GoldPreference], str]:
    return GoldPreference.objects.filter(pair__in=pairs_in(round_)), "a pair that labelers are asked about"
