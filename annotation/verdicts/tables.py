"""The code that reads and writes each kind's table. Pages and the API ask `table_of(study)`, and never which kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import QuerySet

from annotation.models import PREFERENCES, SCORES, Criterion, Item, Round, Study
from annotation.models.scores import written
from annotation.verdicts import compared_units, preferences, scored_units, scores
from annotation.verdicts.filters import SCORE_FILTERS, Query, find_units
from annotation.verdicts.importing import VerdictsImported
from annotation.verdicts.units import ReadUnit
from metadata.files.writing import Chunks


@dataclass(frozen=True, kw_only=True)
class VerdictTable:
    load: Callable[..., VerdictsImported]
    export: Callable[[Study, str], Chunks]
    records: Callable[[Study], QuerySet[Any, Any]]  # What the export holds, for a caller with an order of its own.
    rows: Callable[..., Iterator[dict[str, Any]]]  # From a study and its records.
    # Browsing. A unit's ids are a criterion's, and a response's or a pair's.
    filters: Sequence[str]
    menus: Mapping[str, Iterable[str]]  # Filters with fixed choices.
    find: Callable[[Study, Query], Any]
    units: Callable[..., Sequence[ReadUnit]]  # From a study, units' ids and perhaps the query that found them.
    units_of: Callable[[Item], Sequence[ReadUnit]]
    disputed: Callable[[QuerySet[Any, Any], Study], QuerySet[Any, Any]]  # Adds each unit's `width` and `spread`.
    # Gold verdicts.
    subjects_of: Callable[[Item], QuerySet[Any]]
    check: Callable[[Any, Criterion], None]
    gradable: Callable[[Round], tuple[QuerySet[Any], str]]  # Those that a round asks about, and where, in words.
    written: Callable[[Any], Any]


_TABLES = {
    SCORES: VerdictTable(
        load=scores.import_scores,
        export=scores.export_scores,
        records=scores.score_records,
        rows=partial(scores.score_rows, tied=False),
        filters=SCORE_FILTERS,
        menus={},
        find=find_units,
        units=scored_units.scored_units,
        units_of=scored_units.scored_units_of,
        disputed=scored_units.spread_scores,
        subjects_of=scored_units.responses_of,
        check=scored_units.check_score,
        gradable=scored_units.gradable_scores,
        written=written,
    ),
    PREFERENCES: VerdictTable(
        load=preferences.import_preferences,
        export=preferences.export_preferences,
        records=preferences.preference_records,
        rows=partial(preferences.table_rows, tied=False),
        filters=compared_units.PREFERENCE_FILTERS,
        menus={"verdict": compared_units.VERDICTS},
        find=compared_units.find_compared,
        units=compared_units.compared_units,
        units_of=compared_units.compared_units_of,
        disputed=compared_units.split_votes,
        subjects_of=lambda item: item.pairs.filter(retired=False),
        check=compared_units.check_winner,
        gradable=compared_units.gradable_preferences,
        written=str,
    ),
}


def table_of(study: Study) -> VerdictTable:
    return _TABLES[study.kind]


def units_of(item: Item) -> Sequence[ReadUnit]:
    return table_of(item.study).units_of(item)
