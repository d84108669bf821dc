"""Equal responses to one instance are scored once. The score is stored once too, and serves each of their systems."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Cast, Coalesce, Concat, NullIf
from django.db.models.lookups import Exact

from annotation.models import Assignment, Item, Rater, Round, SampledItem, Score, Study, StudyResponse
from annotation.reuse.keys import text_keys
from metadata.lib.hiding import hidden
from metadata.lib.samples import SAMPLE_MARK
from metadata.lib.sql import BATCH, batched
from metadata.models import Response

_REAL = Q(assignment=None) | Q(assignment__sampled__round__purpose=Round.Purpose.REAL)
Addition = tuple[int, int]  # An item, and a response that it does not hold yet.


def equals_of(study: Study, additions: Iterable[Addition]) -> dict[Addition, int]:
    """For each addition that needs no scores of its own, the response that is scored for it. It only reads.

    That is the first equal one in the item, or else among the additions.
    """
    found: dict[Addition, int] = {}
    by_item: dict[int, list[int]] = {}
    for item, response in additions:
        by_item.setdefault(item, []).append(response)
    for items in batched(by_item, BATCH // 10):
        there = StudyResponse.objects.filter(item__in=items, same_as=None).exclude(pk__in=_left_half_done(study, items))
        if study.compares:  # A text that has left has not met those that came since.
            there = StudyResponse.objects.scored().filter(item__in=items)
        earlier = list(there.order_by("retired", "pk").values_list("item", "response"))
        new = [(item, response) for item in items for response in by_item[item]]
        keys: dict[int, str] = {}
        for ids in batched([response for _, response in earlier + new]):
            keys |= text_keys(Response.objects.filter(pk__in=ids))
        first: dict[tuple[int, str], int] = {}
        for item, response in earlier:
            first.setdefault((item, keys[response]), response)
        for item, response in new:
            if (scored := first.setdefault((item, keys[response]), response)) != response:
                found[item, response] = scored
    return found


def _left_half_done(study: Study, items: Collection[int]) -> list[int]:
    """Replaced responses that labelers have since gone on without, so that they could never get all their scores."""
    gone = StudyResponse.objects.filter(item__in=items).exclude(pk__in=StudyResponse.objects.scored().values("pk"))
    work = Assignment.objects.filter(sampled__item=OuterRef("item"), sampled__round__purpose=Round.Purpose.REAL)
    begun = gone.filter(Exists(work.exclude(state=Assignment.State.PREASSIGNED)), retired=True)
    is_single = Exists(SampledItem.objects.filter(item=OuterRef("item"), is_single=True))
    if not (rows := list(begun.values_list("response", "pk", is_single))):
        return []
    given = Score.objects.filter(
        _REAL, criterion__item__in=items, response__in=[row[0] for row in rows], lost_slot=False
    )
    given = given.filter(~hidden("rater__study"), rater__kind=Rater.Kind.HUMAN, rater__excluded_reason="")
    labelers = dict(given.values_list("response").annotate(Count("rater", distinct=True)))
    return [pk for response, pk, single in rows if labelers.get(response, 0) < study.panel.slots_of(single)]


def sharers(items: QuerySet[Item]) -> QuerySet[StudyResponse]:
    """The responses that are not scored themselves, because an equal one is."""
    # They have an index, which SQLite passes over if it is given a list of the items.
    return StudyResponse.objects.filter(Exists(items.filter(pk=OuterRef("item"))), same_as__isnull=False)


def shares_scores(*studies: Study) -> bool:
    return sharers(Item.objects.filter(study__in=studies)).exists()


def scored_in_place_of(study: Study) -> dict[int, int]:
    """By a response's id, that of the equal one that labelers and judges are given."""
    return dict(sharers(study.items.filter(retired=False)).values_list("response", "same_as"))


def for_each_system(scores: QuerySet[Score], *studies: Study) -> QuerySet[Any]:
    """A row for each response that a score serves, with the id `served`, its `served_system` and `served_sample`.

    `scored_as` is empty, or names the equal response that was scored. Where a file gave a response its own score from
    the same rater, that stands. Where it gave several equal ones a score each, the earliest serves the others.
    """
    if not shares_scores(*studies):
        return scores.annotate(**_served("response"), scored_as=Value(""))
    held = "criterion__item__study_responses"
    rows: QuerySet[Any] = scores.annotate(**_served(f"{held}__response")).alias(
        item=F("criterion__item"),
        is_gone=F(f"{held}__retired"),
        group=Coalesce(f"{held}__same_as", f"{held}__response"),
    )

    def equal(outer: Callable[[str], OuterRef]) -> QuerySet[StudyResponse]:
        same = Q(response=outer("group")) | Q(same_as=outer("group"))
        return StudyResponse.objects.filter(same, item=outer("item"))

    def raters_own(outer: Callable[[str], OuterRef]) -> QuerySet[Score]:
        # The sum keeps SQLite from going through all of the rater's scores, where the criterion has few.
        scores = Score.objects.alias(by=F("rater") + 0)
        return scores.filter(_REAL, criterion=outer("criterion"), by=outer("rater"), run=outer("run"))

    def two_up(name: str) -> OuterRef:
        return OuterRef(OuterRef(name))

    source, is_own = equal(OuterRef).filter(response=OuterRef("response")), Q(served=F("response"))
    earlier = Q(pk__lt=OuterRef("pk"), response__in=equal(two_up).values("response"))
    is_outranked = Exists(raters_own(OuterRef).filter(Q(response=OuterRef("served")) | earlier))
    # Once the scored response is replaced, the first that it serves takes its place.
    heirs = equal(OuterRef).filter(~Exists(raters_own(two_up).filter(response=OuterRef("response"))), retired=False)
    heir = Subquery(heirs.order_by("pk").values(name=name_of())[:1])
    return rows.filter(is_own | Exists(source) & ~is_outranked, is_gone=False).annotate(
        scored_as=Case(
            When(is_own, then=Value("")),
            When(Exists(source.filter(retired=False)), then=name_of()),
            default=Coalesce(
                NullIf(heir, name_of("served_system", "served_sample")), Value(""), output_field=TextField()
            ),
            output_field=TextField(),
        )
    )


def _served(response: str) -> dict[str, F]:
    return {
        "served": F(response),
        "served_system": F(f"{response}__system__name"),
        "served_sample": F(f"{response}__sample"),
    }


def name_of(system: str = "response__system__name", sample: str = "response__sample") -> Case:
    """`response_name` in a query."""
    before, after = map(Value, SAMPLE_MARK)
    numbered = Concat(system, before, Cast(sample, TextField()), after, output_field=TextField())
    return Case(When(Exact(F(sample), 1), then=F(system)), default=numbered, output_field=TextField())


def of_equal_responses(study: Study) -> Q:
    """For scores: those that `for_each_system` may give to other responses than their own."""
    linked = sharers(study.items.all())
    equal = linked.values("response").union(linked.values("same_as"))
    return Q(pk__in=Score.objects.filter(response__in=equal))  # By id, or SQLite goes through each rater's scores.


def of_present(response: str, field: str) -> Subquery:
    """For rows on a criterion: a field of the response or, once it is replaced, of the first that it serves."""
    same = Q(response=OuterRef(response)) | Q(same_as=OuterRef(response))
    held = StudyResponse.objects.filter(same, item=OuterRef("criterion__item"))
    return Subquery(held.order_by("retired", "pk").values(f"response__{field}")[:1])
