"""What a replaced response, or a late answer of one of its systems, does to a study."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.assignments.attempts import set_aside
from annotation.assignments.slots import slotted_items, update_completion
from annotation.models import Assignment, Item, Pair, Round, Study, StudyResponse
from annotation.pairs import choose_pairs, pairs_for_late, pairs_in
from annotation.responses import note_samples, responses_in, shown_in
from annotation.reuse.pairs import share_pairs
from annotation.reuse.scores import equals_of
from annotation.sample.drawing import (
    add_round,
    all_drawn,
    criteria_by_item,
    drawn_of,
    is_random_sample,
    next_round_number,
)
from metadata.conversations.messages import ResponseContent
from metadata.lib.sql import batched
from metadata.models import Response


@dataclass(frozen=True)
class Arrival:
    """The dataset's response to one of the study's instances, which the study does not have yet."""

    item: int
    response: int
    system: int
    sample: int
    replaces: StudyResponse | None


def arrivals_in(study: Study) -> list[Arrival]:
    """Corrected instances aside. A text that was replaced and then put back is none."""
    items = study.items.filter(retired=False, instance__superseded_at=None)
    held = StudyResponse.objects.filter(item__study=study)
    current = Response.objects.current().filter(system__studies=study)
    superseded = Response.objects.filter(system__studies=study, superseded_at__isnull=False)
    still_held = superseded.filter(pk__in=held.values("response"))
    # Counting is quick, and settles it for a study of a whole dataset.
    if current.count() == held.count() - still_held.count():
        return []
    unheld = current.values("pk").difference(held.values("response"))
    on_an_item = Exists(items.filter(instance=OuterRef("instance")))
    new = Response.objects.for_study(study.compares).filter(on_an_item, pk__in=unheld)
    if not (
        rows := list(new.order_by("pk").values_list("instance", "pk", "system", "sample", *ResponseContent._fields))
    ):
        return []
    item_of = dict(items.values_list("instance", "pk"))
    outdated = StudyResponse.objects.filter(item__in=items, retired=False, response__superseded_at__isnull=False)
    earlier = {
        (each.item_id, each.response.system_id, each.response.sample): each
        for each in outdated.select_related("response")
    }
    return [
        Arrival(item, pk, system, sample, old)
        for instance, pk, system, sample, *answer in rows
        if (item := item_of.get(instance))
        and (
            not (old := earlier.get((item, system, sample)))
            or [getattr(old.response, n) for n in ResponseContent._fields] != answer
        )
    ]


def begun_items(study: Study) -> set[int]:
    work = Assignment.objects.filter(sampled__round__study=study, sampled__round__purpose=Round.Purpose.REAL)
    return set(work.exclude(state=Assignment.State.PREASSIGNED).values_list("sampled__item", flat=True))


def take_in(study: Study, arrivals: Sequence[Arrival]) -> Round | None:
    """Inside `changing_rounds`. Where labelers have begun an instance, its arrivals go to a catch-up round.

    Elsewhere they are shown beside the other responses. Work that is held goes on with the texts that it has.
    """
    number, apart = next_round_number(study), _to_catch_up(study, arrivals)
    same_as = equals_of(study, [(each.item, each.response) for each in arrivals])
    for batch in batched([each.replaces.pk for each in arrivals if each.replaces]):
        StudyResponse.objects.filter(pk__in=batch).update(retired=True)
    StudyResponse.objects.bulk_create(
        StudyResponse(
            item_id=each.item,
            response_id=each.response,
            same_as_id=same_as.get((each.item, each.response)),
            joined=number if each.item in apart else each.replaces.joined if each.replaces else 0,
        )
        for each in arrivals
    )
    note_samples(study, (each.sample for each in arrivals))
    if study.compares:
        _pair_up(study, arrivals, dict.fromkeys(apart, number))
    round_ = None
    if apart:
        selection = {item: ids for item, ids in drawn_of(criteria_by_item(study), study).items() if item in apart}
        own = study.systems.filter(pk__in={each.system for each in arrivals if each.item in apart})
        fields = {"is_catch_up": True, "is_random": is_random_sample(study)}
        round_ = add_round(study, "Changed responses", selection, None if study.compares else own, **fields)
    changed = StudyResponse.objects.filter(Q(retired=True) | Q(same_as__isnull=False), item__study=study)
    retire_emptied(study, changed.values("item"))
    return round_


def _to_catch_up(study: Study, arrivals: Sequence[Arrival]) -> set[int]:
    drawn, begun = set(all_drawn(study).values_list("item", flat=True)), begun_items(study)
    systems = study.systems.count()
    real = study.rounds.filter(purpose=Round.Purpose.REAL)
    # A first answer has no earlier one's place to take, so its instance's rounds must be those of every system.
    has_place = all(not each.is_catch_up and each.systems.count() == systems for each in real)
    return {each.item for each in arrivals if each.item in begun or not (each.replaces or has_place)} & drawn


def _pair_up(study: Study, arrivals: Sequence[Arrival], joined: dict[int, int]) -> None:
    """A replacement meets whom the earlier text met, and a first answer as many as a late system would."""
    successor = {each.replaces.response_id: each.response for each in arrivals if each.replaces}
    replaced = StudyResponse.objects.filter(item__study=study, retired=True).values("response")
    lost = Pair.objects.filter(
        Q(response_a__in=replaced) | Q(response_b__in=replaced), item__study=study, retired=False
    )
    new = {
        (item, successor.get(a, a), successor.get(b, b)): earlier
        for item, a, b, earlier in lost.filter(is_sampled=True, only_serves=False).values_list(
            "item", "response_a", "response_b", "joined"
        )
    }
    names, firsts = dict(study.systems.values_list("pk", "name")), defaultdict(list)
    for each in arrivals:
        if not each.replaces:
            firsts[names[each.system]].append(each.item)
    for name, items in firsts.items():
        answers: dict[int, dict[str, int]] = {item: {} for item in items}
        for batch in batched(items):
            held = responses_in(Item.objects.filter(pk__in=batch))
            for item, system, pk in held.values_list("in_studies__item", "system", "pk"):
                answers[item][names[system]] = pk
        new |= dict.fromkeys(choose_pairs(answers, pairs_for_late(study, len(names)), study.seed, name), 0)
    Pair.objects.bulk_create(
        Pair(item_id=item, response_a_id=a, response_b_id=b, joined=joined.get(item, earlier))
        for (item, a, b), earlier in new.items()
    )
    share_pairs(study.items.all(), joined)


def retire_emptied(study: Study, items: QuerySet[Any, Any]) -> None:
    """Where a round has nothing to show of one of these items it needs no labelers, until it has something again."""
    for round_ in study.rounds.filter(Q(purpose=Round.Purpose.REAL) | Q(purpose=Round.Purpose.PILOT, is_open=True)):
        shown = pairs_in(round_) if study.compares else shown_in(round_.pk, *round_.shows)
        left = Q(Exists(shown.filter(item=OuterRef("item")))) & ~Q(criterion_ids=[])
        sampled = round_.sampled_items.filter(item__in=items)
        sampled.filter(~left).update(retired=True, is_complete=True)
        if sampled.filter(left, retired=True, turn=0).update(retired=False):
            update_completion(sampled, study.panel)
    set_aside(Assignment.objects.filter(sampled__in=slotted_items(study).filter(retired=True)))
