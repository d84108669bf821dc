"""The API for labeling and for reading scores."""

from dataclasses import asdict
from typing import cast

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.access import assignment_of, labeler_in, study_for_researcher
from annotation.labeling import work
from annotation.labeling.claims import claim_next
from annotation.labeling.progress import progress_of
from annotation.labeling.sheet import feedback, formatted_texts, sheet
from annotation.scores.exporting import score_records, score_rows
from metadata.support.access import User


def _user(request: Request) -> User:
    return cast(User, request.user)


@api_view(["POST"])
def next_assignment(request: Request, name: str) -> Response:
    assignment = claim_next(labeler_in(_user(request), name))
    return Response(sheet(assignment)) if assignment else Response(status=204)


@api_view(["GET"])
def progress(request: Request, name: str) -> Response:
    return Response(asdict(progress_of(labeler_in(_user(request), name))))


class SensitiveChoice(serializers.Serializer):
    avoid = serializers.BooleanField()


@api_view(["PUT"])
def sensitive(request: Request, name: str) -> Response:
    labeler, choice = labeler_in(_user(request), name), SensitiveChoice(data=request.data)
    choice.is_valid(raise_exception=True)
    work.set_avoids_sensitive(labeler, choice.validated_data["avoid"])
    return Response(choice.data)


@api_view(["GET"])
def revisable(request: Request, pk: int) -> Response:
    assignment = assignment_of(_user(request), pk)
    work.check_revisable(assignment, assignment.rater.study.panel)
    return Response(sheet(assignment))


@api_view(["GET"])
def formatted(request: Request, pk: int) -> Response:
    return Response(formatted_texts(assignment_of(_user(request), pk)))


@api_view(["PUT", "DELETE"])
def draft(request: Request, pk: int) -> Response:
    assignment = assignment_of(_user(request), pk)
    if request.method == "PUT":
        work.save_draft(assignment, request.data)
    else:
        work.discard_draft(assignment)
    return Response({"id": pk, "state": assignment.state})


@api_view(["POST"])
def submit(request: Request, pk: int) -> Response:
    assignment = assignment_of(_user(request), pk)
    work.submit_scores(assignment, request.data)
    return Response({"id": pk, "state": assignment.state, "feedback": feedback(assignment)})


@api_view(["POST"])
def revise(request: Request, pk: int) -> Response:
    assignment = assignment_of(_user(request), pk)
    work.revise_scores(assignment, request.data)
    return Response({"id": pk, "state": assignment.state})


@api_view(["POST"])
def skip(request: Request, pk: int) -> Response:
    assignment = assignment_of(_user(request), pk)
    work.skip_assignment(assignment, request.data)
    return Response({"id": pk, "state": assignment.state})


@api_view(["POST"])
def flag(request: Request, pk: int) -> Response:
    assignment = assignment_of(_user(request), pk)
    work.flag_instance(assignment, request.data)
    return Response({"id": pk, "state": assignment.state})


class _ScorePages(PageNumberPagination):
    page_size = 1_000
    page_size_query_param = "page_size"
    max_page_size = 10_000


@api_view(["GET"])
def scores(request: Request, name: str) -> Response:
    pages = _ScorePages()
    study = study_for_researcher(_user(request), name)
    records = pages.paginate_queryset(score_records(study), request)
    return pages.get_paginated_response(list(score_rows(study, records or [])))


urlpatterns = [
    path("studies/<name>/next/", next_assignment),
    path("studies/<name>/progress/", progress),
    path("studies/<name>/sensitive/", sensitive),
    path("studies/<name>/scores/", scores),
    path("assignments/<int:pk>/", revisable),
    path("assignments/<int:pk>/formatted/", formatted),
    path("assignments/<int:pk>/draft/", draft),
    path("assignments/<int:pk>/submit/", submit),
    path("assignments/<int:pk>/revise/", revise),
    path("assignments/<int:pk>/skip/", skip),
    path("assignments/<int:pk>/flag/", flag),
]
