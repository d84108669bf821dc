"""Which labelers could see the systems and the others' scores."""

from django.db.models import Q, QuerySet

from annotation.models import Rater, Study
from flaskeval.reports.models import SightedLabeler


def sighted_labelers(study: Study) -> QuerySet[Rater]:
    researchers = set(study.researchers.values_list("pk", flat=True))
    here = [
        rater.pk
        for rater in study.raters.select_related("user")
        if rater.user and (rater.user.is_admin or (rater.user.is_researcher and rater.user.pk in researchers))
    ]
    return study.raters.filter(Q(pk__in=here) | Q(pk__in=SightedLabeler.objects.values("rater")))
