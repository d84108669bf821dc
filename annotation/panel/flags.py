"""What labelers flagged as broken, or skipped."""

from django.db.models import QuerySet

from annotation.models import Assignment, Study


def flags_of(study: Study, *, handled: bool = False) -> QuerySet[Assignment]:
    return _newest_first(study).exclude(flag="").filter(flag_is_handled=handled)


def skips_of(study: Study) -> QuerySet[Assignment]:
    return _newest_first(study).filter(state=Assignment.State.SKIPPED)


def mark_flag(assignment: Assignment, *, handled: bool) -> None:
    Assignment.objects.filter(pk=assignment.pk).update(flag_is_handled=handled)


def _newest_first(study: Study) -> QuerySet[Assignment]:
    return Assignment.objects.filter(rater__study=study).select_related("rater", "draw__item__instance").order_by("-pk")
