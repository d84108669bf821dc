"""Taking a rater's scores out of the figures, and putting them back without giving any instance a label too many."""

from collections import defaultdict

from django.db import transaction

from annotation.labeling.claims import release_overdue
from annotation.models import Assignment, Panel, Rater, Round, Study
from annotation.panel.dealing import deal
from annotation.panel.members import hand_back_work
from annotation.panel.slots import (
    lock_panel,
    lowest_free,
    seat_imported_labelers,
    settle,
    slots_filled,
    slotted_draws,
    subjects_by_item,
)
from annotation.verdicts import kind_of
from metadata.support.bulk import batched
from metadata.support.errors import Problem, Refused
from metadata.support.events import Did, record

State = Assignment.State


@transaction.atomic
def exclude_rater(rater: Rater, reason: str) -> None:
    """Nothing is deleted. Their slots reopen, and they are given no more work."""
    if not reason.strip():
        raise Refused(Problem("An exclusion needs a reason.", "Say why: the report states it."))
    study, panel = rater.study, lock_panel(rater.study_id)
    rater.excluded_reason = reason.strip()
    rater.save(update_fields=["excluded_reason"])
    record(Did.EXCLUDED, f"the {rater.noun}", study=study, person=rater.name, detail=rater.excluded_reason)
    hand_back_work(rater)

    seated = rater.assignments.filter(slot__isnull=False)
    vacated = list(seated.select_related("draw"))
    seated.update(slot=None)
    # A table may have brought more labelers than there are slots. Where one of those moves up, nobody is asked to
    # replace this rater, so their scores can always come back.
    seat_imported_labelers(study, panel)
    full = slotted_draws(study).alias(filled=slots_filled(state=State.SUBMITTED))
    refilled = set(full.filter(filled__gte=panel.labelers_per_instance).values_list("pk", flat=True))
    _mark_verdicts(study, [each for each in vacated if each.draw_id not in refilled], lost_slot=True)

    return_lost_slots(study, panel)
    settle(slotted_draws(study), panel)
    deal(study)


@transaction.atomic
def undo_exclusion(rater: Rater) -> int:
    """Returns on how many instances their scores stay out, because someone else has the slot."""
    study, panel = rater.study, lock_panel(rater.study_id)
    if rater.excluded_reason:
        record(Did.PUT_BACK, f"the {rater.noun}", study=study, person=rater.name)
    rater.excluded_reason = ""
    rater.save(update_fields=["excluded_reason"])
    return_lost_slots(study, panel)
    seat_imported_labelers(study, panel)
    settle(slotted_draws(study), panel)
    deal(study)
    return instances_left_out(rater)


def instances_left_out(rater: Rater) -> int:
    left_out = kind_of(rater.study).model.objects.real(rater.study).filter(rater=rater, lost_slot=True)
    return int(left_out.values("criterion__item").distinct().count())


def return_lost_slots(study: Study, panel: Panel) -> None:
    """Seat the submitted work that is no longer excluded, wherever a slot is free or dealt and still untouched."""
    release_overdue(panel)
    assignments = Assignment.objects.filter(draw__in=slotted_draws(study))
    waiting = assignments.filter(state=State.SUBMITTED, slot=None, rater__excluded_reason="")
    affected = assignments.filter(draw__in=waiting.values("draw"))
    affected.filter(state=State.DEALT).delete()
    taken = defaultdict(list)
    for draw, slot in affected.values_list("draw", "slot"):
        taken[draw].append(slot)
    returned = []
    for assignment in waiting.select_related("draw").order_by("pk"):
        assignment.slot = lowest_free(taken[assignment.draw_id], panel)
        if assignment.slot is not None:
            taken[assignment.draw_id].append(assignment.slot)
            returned.append(assignment)
    Assignment.objects.bulk_update(returned, ["slot"], batch_size=500)
    _mark_verdicts(study, returned, lost_slot=False)


def _mark_verdicts(study: Study, assignments: list[Assignment], *, lost_slot: bool) -> None:
    """An imported labeler's are not tied to the assignment that seats them, so they are found by their units."""
    verdicts = kind_of(study).model.objects
    for ids in batched([assignment.pk for assignment in assignments]):
        verdicts.filter(assignment__in=ids).update(lost_slot=lost_slot)
    if seats := [assignment for assignment in assignments if not assignment.edition]:
        for ids in batched(_imported_behind(seats, study)):
            verdicts.filter(pk__in=ids).update(lost_slot=lost_slot)


def _imported_behind(seats: list[Assignment], study: Study) -> list[int]:
    subjects = {round_.pk: subjects_by_item(round_) for round_ in study.rounds.filter(purpose=Round.Purpose.REAL)}
    units = {
        (seat.rater_id, criterion, subject)
        for seat in seats
        for criterion in seat.draw.criterion_ids
        for subject in subjects.get(seat.draw.round_id, {}).get(seat.draw.item_id, ())
    }
    kind = kind_of(study)
    imported = kind.model.objects.filter(assignment=None, rater__in={seat.rater_id for seat in seats})
    return [row[0] for row in imported.values_list("pk", "rater", "criterion", kind.subject) if row[1:] in units]
