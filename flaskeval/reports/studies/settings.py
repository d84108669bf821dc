"""The setting that every report on a study follows."""

from annotation.models import Study
from flaskeval.reports.models import ReportSettings


def has_anonymous_raters(study: Study) -> bool:
    return ReportSettings.objects.filter(study=study, anonymous_raters=True).exists()


def set_anonymous_raters(study: Study, anonymous: bool) -> None:
    ReportSettings.objects.update_or_create(study=study, defaults={"anonymous_raters": anonymous})
