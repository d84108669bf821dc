"""A study's preferences, read into a table."""

from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce

from annotation.models import EarlierPreference, Preference, Study
from annotation.preferences.exporting import preference_rows
from flaskeval.reports.preferences.table import PreferenceTable
from flaskeval.reports.results.report import Options
from flaskeval.reports.studies.scores import reported


def preference_table(study: Study, options: Options) -> PreferenceTable:
    preferences, winner = reported(Preference.objects.all(), study, options), "winner"
    if options.first_submitted:
        earliest = EarlierPreference.objects.filter(preference=OuterRef("pk")).order_by("pk").values("winner")[:1]
        preferences, winner = preferences.annotate(first=Coalesce(Subquery(earliest), "winner")), "first"
    rows = list(preference_rows(study, preferences, winner))
    return PreferenceTable.from_rows(rows, dict(study.rubric.skills.values_list("name", "ability")))
