"""Which checks a study can run."""

from annotation.models import Study
from judging.checks import CHECKS, Check


def offers(study: Study) -> dict[str, Check]:
    return {} if study.compares else CHECKS
