"""Uploading a study's scores."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse, HttpResponseBase
from django.urls import reverse

from annotation.access import study_for_researcher
from annotation.models import Study
from annotation.scores.importing import ScoresImported, import_scores
from metadata.importing.progress import Progress
from metadata.support.access import SignedInRequest
from metadata.uploads import flow


class ChoosingForm(forms.Form):
    scores = forms.FileField(label="File", help_text="CSV, TSV, JSON, JSON Lines or xlsx, gzipped or not.")

    def clean(self) -> None:
        if len(self.files.getlist("scores")) > 1:
            raise forms.ValidationError("Choose one file at a time.")


class IntoStudy(flow.Destination):
    kinds = ("scores",)
    choosing_form = ChoosingForm
    choosing_template = "annotation/scores_upload.html"
    preview_template = "annotation/scores_upload_preview.html"

    def __init__(self, study: Study) -> None:
        self.study = study
        self.address = reverse("scores_import", args=[study.name])

    def context(self) -> dict[str, Any]:
        return {"study": self.study, "tab": "scores"}

    def load(
        self, files: flow.Files, options: flow.Options, dry_run: bool, progress: Progress
    ) -> Sequence[ScoresImported]:
        [(_, source)] = files
        return [import_scores(source, self.study, dry_run=dry_run, progress=progress)]

    def afterwards(self, options: flow.Options) -> str:
        return reverse("scores", args=[self.study.name])


def upload(request: SignedInRequest, name: str) -> HttpResponse:
    return flow.choose(request, IntoStudy(study_for_researcher(request.user, name)))


def preview(request: SignedInRequest, name: str, token: UUID) -> HttpResponseBase:
    return flow.review(request, IntoStudy(study_for_researcher(request.user, name)), token)
