from typing import cast

from django.urls import path
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import study_for_researcher
from flaskeval.reports.formats.as_json import report_data
from flaskeval.reports.report import Options
from flaskeval.reports.studies import report_on_study
from metadata.support.access import User


@api_view(["GET"])
def study_report(request: Request, name: str) -> Response:
    study = study_for_researcher(cast(User, request.user), name)
    return Response(report_data(report_on_study(study, Options())))


urlpatterns = [path("studies/<str:name>/report/", study_report, name="api-report")]
