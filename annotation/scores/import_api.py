"""The API for importing a study's scores."""

from typing import Any

from rest_framework import serializers

from annotation.access import study_for_researcher
from annotation.scores.importing import import_scores
from metadata.api.imports import FileOptions, Imported, imported, pairs, source_of
from metadata.files.source import WIDE
from metadata.support.api import ApiRequest, Routes
from metadata.support.errors import Problem, Refused
from metadata.uploads.preview import Onlooker
from metadata.uploads.staging import check_size

routes = Routes("Imports")


class ScoresFile(FileOptions):
    scores = serializers.FileField(allow_empty_file=True)
    wide = serializers.ChoiceField(WIDE, required=False, help_text="It has a column for each rater, or each skill.")
    set = pairs("COLUMN=VALUE: one value for every row, such as rater=gpt-4. May be repeated.")
    as_judge = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="A rater who is a model or metric. May be repeated."
    )


@routes.post("studies/<name>/scores/import/", takes=ScoresFile, gives=Imported)
def import_study_scores(request: ApiRequest, name: str) -> dict[str, Any]:
    """Import a file of people's or judges' scores.

    Everything is stored or nothing is, and a repeat changes nothing.
    """
    study = study_for_researcher(request.user, name)
    given = request.given
    if len(request.FILES.getlist("scores")) > 1:
        raise Refused(Problem("There are several files.", "Send one at a time.", field="scores"))
    check_size([given["scores"]])
    source, onlooker = source_of(given["scores"], given), Onlooker()
    result = import_scores(source, study, dry_run=given["dry_run"], progress=onlooker)
    return imported([result], {"scores": [source]}, onlooker, given["dry_run"])


urlpatterns = routes.urlpatterns
