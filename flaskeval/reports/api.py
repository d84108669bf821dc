from typing import cast

from django.urls import path
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import study_for_researcher
from flaskeval.reports.address import options_from
from flaskeval.reports.cache import kept_report
from flaskeval.reports.formats.as_json import report_data
from metadata.support.access import User


@api_view(["GET"])
def study_report(request: Request, name: str) -> Response:
    study = study_for_researcher(cast(User, request.user), name)
    kept = kept_report(study, options_from(request.query_params))
    return Response(kept.once("data", lambda: report_data(kept.report)))


urlpatterns = [path("studies/<str:name>/report/", study_report, name="api-report")]
