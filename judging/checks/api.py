"""Listing and running a study's checks."""

from django.http import Http404
from rest_framework import serializers

from annotation.access import study_for_researcher
from judging.api.judges import StudyPart
from judging.checks import CHECKS
from judging.checks.running import Checked, run_check
from judging.limits import Limit
from metadata.support.api import ApiRequest, Routes

routes = Routes("Judges")


class CheckOutcome(serializers.Serializer):
    name = serializers.CharField()
    scored = serializers.IntegerField()
    unmeasured = serializers.IntegerField()


@routes.post("studies/<name>/judges/checks/<slug:kind>/", takes=StudyPart, gives=CheckOutcome)
def score_with_check(request: ApiRequest, name: str, kind: str) -> Checked:
    """Score with a check, such as `rouge-l`"""
    study = study_for_researcher(request.user, name)
    if kind not in CHECKS:
        raise Http404("There is no such check.")
    return run_check(study, kind, limit=Limit.picked_from(request.given))
