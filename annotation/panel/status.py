"""How far a panel has come."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from annotation.models import Assignment, Draw, Round, Study


@dataclass(frozen=True)
class Completion:
    instances: int
    complete: int
    slots: int
    submitted: int


def real_draws(study: Study) -> QuerySet[Draw]:
    return Draw.objects.filter(round__study=study, round__purpose=Round.Purpose.REAL, item__retired=False)


def completion_of(study: Study) -> Completion:
    draws = real_draws(study)
    counts = draws.aggregate(all=Count("pk"), settled=Count("pk", filter=Q(is_settled=True)))
    submitted = Assignment.objects.filter(draw__in=draws, state=Assignment.State.SUBMITTED, slot__isnull=False)
    slots = counts["all"] * study.panel.labelers_per_instance
    return Completion(counts["all"], counts["settled"], slots, submitted.count())
