"""The API for a study's scores or preferences: as rows of a table, as units with everyone's verdicts, and imports."""

from django.http import HttpResponseBase
from rest_framework import serializers
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from annotation.access import study_for_researcher
from annotation.api_fields import count_field, texts_field
from annotation.models import PREFERENCES, SCORES, Rater, Study, VerdictKind
from annotation.verdicts.compared_units import (
    PREFERENCE_FILTERS,
    VERDICTS,
    compared_units,
    find_compared,
    matching_preferences,
)
from annotation.verdicts.filters import SCORE_FILTERS, find_units, with_tags
from annotation.verdicts.importing import VerdictsImported
from annotation.verdicts.preferences import import_preferences, preference_records, table_rows
from annotation.verdicts.scored_units import scored_units
from annotation.verdicts.scores import import_scores, score_records, score_rows
from annotation.verdicts.serializers import ComparedUnitDetail, PreferenceRecord, ScoredUnitDetail, ScoreRecord
from annotation.verdicts.since import START, changes_since
from metadata.datasets.browsing import tagged
from metadata.files import Source
from metadata.files.source import WIDE
from metadata.importing.api import FileOptions, Imported, Importing, pairs
from metadata.importing.progress import ImportProgress
from metadata.lib.access import User
from metadata.lib.api import ApiRequest, Pages, Paging, Routes, page_of
from metadata.lib.api_rows import TableField
from metadata.lib.errors import Problem, Refused
from metadata.lib.events import record_export

routes = Routes("Scores and preferences")

_LOOKUPS = {
    "instance": "response__instance__key__in",
    "system": "served_system__in",
    "skill": "criterion__skill__name__in",
    "rater": "rater__name__in",
    "kind": "rater__kind",
    "run": "run",
    "round": "assignment__sampled__round__number",
}


class Since(Paging):
    since = serializers.RegexField(
        rf"^({START}|[0-9]{{1,18}}-[0-9]{{1,18}})$",
        required=False,
        help_text=f"{START}, or an earlier answer's `cursor`: only the changes since, each with `id` and `counts`.",
        error_messages={"invalid": f"Give {START}, or the `cursor` of an earlier answer."},
    )


def _changes(request: ApiRequest, study: Study, kind: VerdictKind) -> Response:
    study.require(kind, "export")
    if others := [name for name in request.query_params if name not in ("since", "page_size")]:
        raise Refused(Problem("This does not go with `since`.", "Filter the rows that you get.", field=others[0]))
    size = min(request.asked["page_size"], Pages.max_page_size)
    rows, cursor, more = changes_since(study, request.asked["since"], size)
    if rows:
        record_export(f"the {kind.plural}", study=study, detail=f"{len(rows):,} changed rows")
    following = replace_query_param(request.build_absolute_uri(), "since", cursor) if more else None
    return Response({"count": len(rows) + more, "next": following, "previous": None, "results": rows, "cursor": cursor})


class ScoreFilter(Since):
    instance = texts_field(required=False)
    system = texts_field(required=False)
    skill = texts_field(required=False)
    rater = texts_field(required=False)
    kind = serializers.ChoiceField(Rater.Kind.values, required=False)
    run = count_field(required=False)
    round = count_field(required=False)
    domain = serializers.CharField(required=False)
    difficulty = count_field(required=False)
    task = serializers.CharField(required=False)
    subset = serializers.CharField(required=False)
    where = texts_field(required=False, help_text="COLUMN=VALUE, for an attribute.")


class UnitFilter(Paging):
    def get_fields(self) -> dict[str, serializers.Field]:
        difficulty = serializers.ListField(child=serializers.RegexField(r"^[0-9]{1,3}$"), max_length=50, required=False)
        filters = {name: texts_field(required=False) for name in SCORE_FILTERS}
        return super().get_fields() | filters | {"difficulty": difficulty}


@routes.get("studies/<name>/scores/", query=ScoreFilter, gives=ScoreRecord, paged=True)
def list_scores(request: ApiRequest, name: str) -> Response:
    """The scores table

    Only scores that count. Repeat `instance`, `system`, `skill` or `rater` to take any of several.
    """
    study = study_for_researcher(request.user, name)
    if "since" in request.asked:
        return _changes(request, study, SCORES)
    records = with_tags(score_records(study), study, request.filters(where="where")).filter(
        **request.filters(**_LOOKUPS)
    )
    if tags := request.filters(domain="domain", difficulty="difficulty", task="task", subset="subset"):
        instances = tagged(study.dataset.instances.all(), {tag: str(value) for tag, value in tags.items()})
        records = records.filter(response__instance__in=instances)
    page = page_of(request, records, lambda page: list(score_rows(study, page)))
    record_export("the scores", study=study, detail=f"Page {request.asked.get('page', 1)} of the table")
    return page


@routes.get("studies/<name>/units/", query=UnitFilter, gives=ScoredUnitDetail, paged=True)
def list_units(request: ApiRequest, name: str) -> Response:
    """Scored responses, with everyone's verdicts

    It takes the filters of the Scores page.
    """
    study = study_for_researcher(request.user, name)
    query = request.filters(**{each: each for each in SCORE_FILTERS})
    return page_of(
        request,
        find_units(study, query),
        lambda page: ScoredUnitDetail(scored_units(study, page, query), many=True).data,
    )


class PreferenceFilter(Paging):
    def get_fields(self) -> dict[str, serializers.Field]:
        verdict = serializers.ListField(child=serializers.ChoiceField(list(VERDICTS)), max_length=50, required=False)
        filters = {name: texts_field(required=False) for name in PREFERENCE_FILTERS}
        return super().get_fields() | filters | {"verdict": verdict}


class PreferencesSince(PreferenceFilter, Since):
    pass


@routes.get("studies/<name>/preferences/", query=PreferencesSince, gives=PreferenceRecord, paged=True)
def list_preferences(request: ApiRequest, name: str) -> Response:
    """The preferences table

    Only preferences that count. Repeat a filter to take any of several; several systems mean the pairs among them.
    """
    study = study_for_researcher(request.user, name)
    if "since" in request.asked:
        return _changes(request, study, PREFERENCES)
    found = matching_preferences(study, request.filters(**{each: each for each in PREFERENCE_FILTERS}))
    page = page_of(request, preference_records(study, found), lambda page: list(table_rows(study, page)))
    record_export("the preferences", study=study, detail=f"Page {request.asked.get('page', 1)} of the table")
    return page


@routes.get("studies/<name>/comparisons/", query=PreferenceFilter, gives=ComparedUnitDetail, paged=True)
def list_comparisons(request: ApiRequest, name: str) -> Response:
    """Compared pairs, with everyone's verdicts"""
    study = study_for_researcher(request.user, name)
    found = find_compared(study, request.filters(**{each: each for each in PREFERENCE_FILTERS}))
    return page_of(request, found, lambda page: ComparedUnitDetail(compared_units(study, page), many=True).data)


class RaterOptions(FileOptions):
    set = pairs("COLUMN=VALUE: one value for every row, such as rater=gpt-4. May be repeated.")
    as_judge = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="A rater who is a model or metric. May be repeated."
    )


class ScoresFile(RaterOptions):
    scores = TableField()
    wide = serializers.ChoiceField(WIDE, required=False, help_text="It has a column for each rater, skill or instance.")


class PreferencesFile(RaterOptions):
    preferences = TableField()


@routes.post("studies/<name>/scores/import/", takes=ScoresFile, gives=Imported)
def import_study_scores(request: ApiRequest, name: str) -> HttpResponseBase:
    """Import people's or judges' scores, as a file or as JSON rows.

    Everything is stored or nothing is, and a repeat changes nothing.
    """
    return _import(request, name, "scores")


@routes.post("studies/<name>/preferences/import/", takes=PreferencesFile, gives=Imported)
def import_study_preferences(request: ApiRequest, name: str) -> HttpResponseBase:
    """Import people's or judges' preferences, as a file or as JSON rows.

    Everything is stored or nothing is, and a repeat changes nothing.
    """
    return _import(request, name, "preferences")


class ImportingVerdicts(Importing):
    def check(self, user: User) -> None:
        self._study = study_for_researcher(user, self.name)

    def subjects(self) -> list[Study]:
        return [self._study]

    def load(self, files: list[tuple[str, Source]], user: User, progress: ImportProgress) -> list[VerdictsImported]:
        [(kind, source)] = files
        load = import_scores if kind == "scores" else import_preferences
        return [load(source, self._study, dry_run=self.given["dry_run"], progress=progress)]


def _import(request: ApiRequest, name: str, kind: str) -> HttpResponseBase:
    study_for_researcher(request.user, name)
    given = request.given
    if len(request.FILES.getlist(kind)) > 1:
        raise Refused(Problem("There are several files.", "Send one at a time.", field=kind))
    return ImportingVerdicts.start(request, name, {kind: [given[kind]]})
