"""Which scores and preferences count."""

from typing import Self, TypeVar

from django.db import models
from django.db.models import Q

from annotation.models.panels import Round
from annotation.models.studies import Study

Verdict = TypeVar("Verdict", bound=models.Model, covariant=True)


class VerdictQuerySet(models.QuerySet[Verdict]):
    def counted(self, study: Study) -> Self:
        """Those that enter a study's figures."""
        return self.real(study).filter(rater__excluded_reason="", lost_slot=False)

    def real(self, study: Study) -> Self:
        """Those that would count if nobody were excluded: no pilots, calibration, checks or retired items."""
        return self.filter(
            Q(assignment=None) | Q(assignment__draw__round__purpose=Round.Purpose.REAL),
            rater__study=study,
            criterion__item__retired=False,
        )
