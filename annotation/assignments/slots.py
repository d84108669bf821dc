"""The slots of a sampled item: as many as the panel wants labelers, or one outside the overlap.

Every write to a study's slots happens under `lock_panel`, or a labeler's `take_turn`. The database's constraints are
the second line of defence.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from django.conf import settings
from django.db.models import Case, Count, IntegerField, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.dispatch import Signal

from annotation.models import Assignment, Item, Panel, Rater, Round, SampledItem, Study
from annotation.pairs import pairs_by_item
from annotation.responses import shown_in
from annotation.reuse.pairs import given_in_place_of
from annotation.turns import turns_by_subject
from metadata.lib import webhooks
from metadata.lib.expressions import not_among
from metadata.lib.hiding import hidden
from metadata.lib.sql import batched, compiled, save_row

State = Assignment.State
ImportedUnits = dict[int, dict[int, set[tuple[int, int]]]]  # By item and rater: criteria, with responses or pairs.
round_completed = Signal()  # Sent with `round_`, in the transaction that completes it.
MOST_LABELERS_PER_INSTANCE = 50


def lock_panel(study_id: int) -> Panel:
    """Inside a transaction, makes a study's writers take turns. On SQLite the transaction itself does.

    What follows may open a sampled item that a labeler has passed, so they all lose their bookmarks.
    """
    panel = take_turn(study_id)
    Rater.objects.filter(study=study_id, bookmarks__isnull=False).update(bookmarks=None)
    return panel


def take_turn(study_id: int) -> Panel:
    """The same lock for a labeler's own claims and submits, which leave bookmarks true."""
    for panel in _locked_panel(study_id):
        return panel
    raise Panel.DoesNotExist


@compiled
def _locked_panel(study: int) -> QuerySet[Panel]:
    return Panel.objects.select_for_update().filter(pk=study)


def slotted_items(study: Study) -> QuerySet[SampledItem]:
    """Calibration items and checks have no slots."""
    return SampledItem.objects.filter(round__study=study, round__purpose__in=[Round.Purpose.REAL, Round.Purpose.PILOT])


def calibration_items(study_id: int) -> QuerySet[SampledItem]:
    """Those that are neither withdrawn nor in quarantine."""
    sampled_items = SampledItem.objects.filter(round__study=study_id, round__purpose=Round.Purpose.CALIBRATION)
    return sampled_items.filter(is_complete=False, item__retired=False)


def slots_wanted(labelers_per_instance: int) -> Case:
    """`Panel.slots_of`, for a query of sampled items."""
    return Case(When(is_single=True, then=1), default=labelers_per_instance, output_field=IntegerField())


def lowest_free(taken: Iterable[int | None], slots: int) -> int | None:
    filled = set(taken) - {None}
    if len(filled) >= slots:
        return None
    return min(slot for slot in range(slots) if slot not in filled)


def free_slot(sampled_id: int, panel: Panel) -> int | None:
    filled = _filled_slots(sampled_id)
    return lowest_free((slot for slot, *_ in filled), panel.slots_of(filled[0][2])) if filled else 0


def complete_if_finished(sampled: SampledItem, panel: Panel) -> None:
    """After a submit."""
    submitted = [is_single for _, state, is_single in _filled_slots(sampled.pk) if state == State.SUBMITTED]
    if submitted and len(submitted) >= panel.slots_of(submitted[0]):
        sampled.is_complete = True
        save_row(sampled, "is_complete")
        if _are_ends_told() and not _any_incomplete(sampled.round_id):
            announce_ends(Round.objects.filter(pk=sampled.round_id))


def _are_ends_told() -> bool:
    return webhooks.is_on() or bool(settings.FLASKEVAL_MAIL)


@compiled
def _any_incomplete(round_: int) -> QuerySet[SampledItem, int]:
    return SampledItem.objects.filter(round=round_, is_complete=False).values_list("pk", flat=True)[:1]


def announce_ends(rounds: QuerySet[Round], *, cut_short: bool = False) -> None:
    """Of those that are complete, or of all if they were `cut_short`. Each is told again only after more work."""
    if not _are_ends_told():
        return
    rounds = rounds.exclude(hidden("study"))
    for round_ in rounds.filter(purpose__in=[Round.Purpose.REAL, Round.Purpose.PILOT]).select_related("study"):
        complete = not _any_incomplete(round_.pk)
        submitted = Assignment.objects.filter(sampled__round=round_, state=State.SUBMITTED)
        if (complete or cut_short) and (count := submitted.count()):
            data = {"study": round_.study.name, "round": round_.number, "purpose": round_.purpose, "complete": complete}
            webhooks.announce("round.ended", data, occasion=f"round {round_.pk} {count} {complete}")
            if complete:
                round_completed.send(Round, round_=round_)


@compiled
def _filled_slots(sampled: int) -> QuerySet[Assignment, tuple[int | None, str, bool | None]]:
    """With `is_single`, which may have changed since the caller read the item and took the lock."""
    filling = Assignment.objects.filter(sampled=sampled, slot__isnull=False)
    return filling.values_list("slot", "state", "sampled__is_single")


def slots_filled(**conditions: object) -> Coalesce:
    """For a query of sampled items: how many of each one's slots are filled by assignments that meet the conditions."""
    filling = Assignment.objects.filter(sampled=OuterRef("pk"), slot__isnull=False, **conditions)
    return Coalesce(Subquery(filling.values("sampled").annotate(n=Count("pk")).values("n")), 0)


def update_completion(sampled_items: QuerySet[SampledItem], panel: Panel) -> None:
    """Bring `is_complete` up to date after slots were filled or freed."""
    counted = sampled_items.alias(submitted=slots_filled(state=State.SUBMITTED))
    finished = Q(submitted__gte=slots_wanted(panel.labelers_per_instance)) | Q(item__retired=True) | Q(retired=True)
    ending = counted.filter(finished, is_complete=False)
    rounds = set(ending.values_list("round", flat=True)) if _are_ends_told() else ()
    ending.update(is_complete=True)
    counted.filter(~finished, is_complete=True).update(is_complete=False)
    if rounds:
        announce_ends(Round.objects.filter(pk__in=rounds))


def assign_imported_labelers(study: Study, panel: Panel) -> None:
    """An imported labeler who scored all of an item fills a free slot. Nobody is asked for what they have scored."""
    scored: ImportedUnits = defaultdict(lambda: defaultdict(set))
    kind = study.kind
    imported = kind.model.objects.counted(study).filter(assignment=None, rater__kind=Rater.Kind.HUMAN)
    in_place_of = given_in_place_of(study)
    for item, rater, criterion, subject in imported.values_list("criterion__item", "rater", "criterion", kind.subject):
        scored[item][rater].add((criterion, in_place_of.get(subject, subject)))
    if not scored:
        return

    turns = turns_by_subject(study) if study.by_turn else {}
    for round_ in study.rounds.filter(purpose=Round.Purpose.REAL):
        subjects = subjects_by_item(round_)
        for items in batched(sorted(scored)):
            _fill_slots(round_.sampled_items.filter(item__in=items), scored, subjects, turns, panel)


def _fill_slots(
    sampled_items: QuerySet[SampledItem],
    scored: ImportedUnits,
    subjects: Mapping[int, list[int]],
    turns: Mapping[int, Collection[int]],
    panel: Panel,
) -> None:
    attempts: dict[int, dict[int, Assignment]] = defaultdict(dict)
    for attempt in Assignment.objects.filter(sampled__in=sampled_items).only("sampled", "rater", "slot", "state"):
        attempts[attempt.sampled_id][attempt.rater_id] = attempt
    new = []
    for sampled in sampled_items:
        shown = [each for each in subjects[sampled.item_id] if not sampled.turn or sampled.turn in turns[each]]
        units = {(criterion, subject) for criterion in sampled.criterion_ids for subject in shown}
        for rater, theirs in sorted(scored[sampled.item_id].items()):
            if theirs.isdisjoint(units):
                continue
            attempt = attempts[sampled.pk].setdefault(rater, Assignment(sampled=sampled, rater_id=rater))
            if attempt.state == State.SUBMITTED:
                continue
            attempt.slot = attempt.expires_at = None
            if units <= theirs:
                attempt.slot = _slot_for_finished(attempt, attempts[sampled.pk], panel.slots_of(sampled.is_single))
            attempt.state = State.SET_ASIDE if attempt.slot is None else State.SUBMITTED
            if attempt.pk:
                attempt.save(update_fields=["slot", "state", "expires_at"])
            else:
                new.append(attempt)
    Assignment.objects.bulk_create(new)
    update_completion(sampled_items, panel)


def _slot_for_finished(attempt: Assignment, by_rater: dict[int, Assignment], slots: int) -> int | None:
    """A free slot, or else that of pre-assigned work which nobody has touched, and which is withdrawn."""
    slot = lowest_free((other.slot for other in by_rater.values()), slots)
    untouched = [other for other in by_rater.values() if other.state == State.PREASSIGNED and other is not attempt]
    if slot is None and untouched:
        slot = untouched[0].slot
        by_rater.pop(untouched[0].rater_id).delete()
    return slot


def subjects_by_item(round_: Round) -> dict[int, list[int]]:
    """The ids of the responses that the round's labelers score, or of the pairs they compare, for each item drawn."""
    if round_.study.compares:
        return pairs_by_item(round_)
    by_item = defaultdict(list)
    shown = shown_in(round_.pk, *round_.shows).filter(item__sampled_items__round=round_)
    for item, response in shown.values_list("item", "response"):
        by_item[item].append(response)
    return by_item


def real_sample(study: Study | OuterRef) -> QuerySet[SampledItem]:
    current = not_among("item", Item.objects.filter(retired=True))
    return SampledItem.objects.filter(current, retired=False, round__study=study, round__purpose=Round.Purpose.REAL)
