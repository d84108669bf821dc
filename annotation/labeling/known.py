"""Work on instances with known scores: grading it, the pass mark, and when a hidden check is due."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils.crypto import salted_hmac

from annotation.labeling.eligibility import Offer
from annotation.models import Assignment, KnownScore, Panel, Rater, Round, Score

State = Assignment.State


@dataclass(frozen=True)
class Grade:
    rater: int
    criterion: int
    response: int
    value: float | None
    known: float | None
    reason: str
    is_right: bool


def grade(scores: QuerySet[Score], panel: Panel) -> list[Grade]:
    """Each score that has a known one, beside it. N/A is close only to N/A."""
    known = KnownScore.objects.filter(criterion=OuterRef("criterion"), response=OuterRef("response"))
    rows = scores.filter(Exists(known)).values_list(
        "rater", "criterion", "response", "value", Subquery(known.values("value")), Subquery(known.values("reason"))
    )
    return [
        Grade(rater, criterion, response, value, answer, reason, _is_close(value, answer, panel.tolerance))
        for rater, criterion, response, value, answer, reason in rows
    ]


def _is_close(value: float | None, known: float | None, tolerance: int) -> bool:
    return value == known if value is None or known is None else abs(value - known) <= tolerance


def accuracy_by_labeler(panel: Panel, purpose: str, labeler: Rater | None = None) -> dict[int, tuple[int, int]]:
    """For each rater's id: how many known scores they came close to, and of how many."""
    scores = Score.objects.filter(assignment__draw__round__study=panel.pk, assignment__draw__round__purpose=purpose)
    scores = scores.filter(assignment__draw__is_settled=False)  # A withdrawn instance grades nobody.
    marks = defaultdict(list)
    for each in grade(scores.filter(rater=labeler) if labeler else scores, panel):
        marks[each.rater].append(each.is_right)
    return {rater: (sum(right), len(right)) for rater, right in marks.items()}


def decide_calibration(labeler: Rater, panel: Panel) -> None:
    """After a newcomer's last calibration item. For someone already at work, later items are only practice."""
    if labeler.passed_calibration is not None or Offer.to(labeler).known(Round.Purpose.CALIBRATION).exists():
        return
    right, graded = accuracy_by_labeler(panel, Round.Purpose.CALIBRATION, labeler).get(labeler.pk, (0, 0))
    if graded and not assignments_behind(labeler):
        labeler.passed_calibration = 100 * right >= panel.pass_mark * graded
        labeler.save(update_fields=["passed_calibration"])


def assignments_behind(labeler: Rater, states: tuple[str, ...] = (State.SUBMITTED, State.SKIPPED)) -> int:
    """How many the labeler has been through here. Hidden checks count like any other; calibration does not."""
    behind = labeler.assignments.filter(state__in=states, claimed_at__isnull=False)
    return behind.exclude(draw__round__purpose=Round.Purpose.CALIBRATION).count()


def is_check_due(labeler: Rater, panel: Panel, behind: int) -> bool:
    """Once in each run of `check_every` assignments, at a place that the labeler cannot foresee."""
    run, place = divmod(behind, panel.check_every)
    return place == int(salted_hmac("hidden check", f"{labeler.pk}:{run}").hexdigest(), 16) % panel.check_every
