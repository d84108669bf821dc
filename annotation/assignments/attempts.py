"""Which of a labeler's earlier attempts keep them from an instance, and which they may take up again.

Only their own doing ends an attempt: a submit, a skip, or scores imported under their name. Whatever else stopped it (a
claim that ran out, a close, a removal, an exclusion, an opt-out, a quarantine) is asked afresh each time, so undoing
such a step has nothing to clear up.
"""

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.models import Assignment, Criterion, Preference, Round, Score

State = Assignment.State

OPTED_OUT = "Opted out of sensitive instances"
UNFINISHED = (State.PREASSIGNED, State.HELD, State.EXPIRED)


def set_aside(assignments: QuerySet[Assignment]) -> None:
    """The unfinished ones lose their slots, and keep their drafts."""
    assignments.filter(state__in=UNFINISHED).update(state=State.SET_ASIDE, slot=None, expires_at=None)


def _has_imported_verdicts(**conditions: None) -> Q:
    round_ = OuterRef(OuterRef("sampled__round"))
    systems = Round.systems.through.objects.filter(round=round_).values("system")
    # With a join in place of this list, SQLite goes through all of the rater's verdicts for each assignment.
    criteria = Criterion.objects.filter(item=OuterRef(OuterRef("sampled__item"))).values("pk")
    theirs = Q(rater=OuterRef("rater"), assignment=None, criterion__in=criteria, **conditions)
    compared = Q(pair__response_a__system__in=systems) | Q(pair__response_b__system__in=systems)
    scores = Score.objects.filter(theirs, response__system__in=systems)
    return Q(Exists(scores)) | Q(Exists(Preference.objects.filter(theirs, compared)))


# Both are for a query of assignments.
IMPORTED_WITHOUT_SLOT = Q(state=State.SET_ASIDE) & _has_imported_verdicts()
RESUMABLE = (
    Q(state=State.EXPIRED)
    | Q(state=State.SKIPPED, skip_reason=OPTED_OUT)
    # What was carried is in another round than what they were then asked for.
    | Q(state=State.SET_ASIDE, claimed_at__isnull=False) & ~_has_imported_verdicts(carried_from=None)
)
