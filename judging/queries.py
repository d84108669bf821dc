"""What other parts of the site ask about judges."""

from django.db.models import Count

from annotation.models import Study
from judging.models import Call


def failed_calls_by_skill(study: Study) -> dict[str, dict[str, int]]:
    """For each judge with failures, how many calls gave no score for each skill. A call counts under all its skills."""
    rows = (
        Call.objects.filter(run__judge__rater__study=study, state=Call.State.FAILED, item__retired=False)
        .values_list("run__judge__rater__name", "item__criteria__skill__name")
        .annotate(calls=Count("pk", distinct=True))
    )
    failed: dict[str, dict[str, int]] = {}
    for judge, skill, calls in rows:
        failed.setdefault(judge, {})[skill] = calls
    return failed
