"""The preferences table: writing it, and loading it into a study."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from annotation.models import (
    PREFERENCES,
    Criterion,
    Pair,
    Preference,
    Study,
)
from annotation.reuse.scores import of_present, scored_in_place_of, shares_scores
from annotation.turns import turn_column
from annotation.verdicts.attributes import ExportedAttributes, RowOn
from annotation.verdicts.importing import Loader, VerdictsImported
from annotation.verdicts.places import BadRow, Place, UnitFinder
from annotation.verdicts.scores import CHUNK, SHARED_FIELDS
from annotation.verdicts.shared_preferences import Given, SharedPreferences
from annotation.verdicts.texts import tied_to_texts
from metadata.files import Source
from metadata.files.preferences import OVERALL, SCORED_AS, PreferenceRow, read_preferences
from metadata.files.writing import Chunks
from metadata.importing.progress import SILENT, ImportProgress
from metadata.jobs.work import counted
from metadata.lib.sql import batched

_OWN = {
    "system_a": "pair__response_a__system__name",
    "system_b": "pair__response_b__system__name",
    **{name: name for name in ("winner", "when_a_first", "when_b_first", "guidelines_version")},
}
_APART = ("text_hash", "turn", *SCORED_AS)  # Not every table has them.
COLUMNS = (*(name for name in PreferenceRow._fields[1:] if name not in _APART), "round", "guidelines_version")


def preference_records(
    study: Study, preferences: QuerySet[Preference] | None = None, winner: str = "winner"
) -> QuerySet[Preference, Any]:
    """The counted preferences, or the given ones, in a stable order. Slice them, then pass them to `table_rows`."""
    chosen = Preference.objects.counted(study) if preferences is None else preferences
    fields: dict[str, Any] = SHARED_FIELDS | _OWN | {"winner": winner}
    if shares_scores(study):
        sides = zip(PREFERENCES.system_columns, PREFERENCES.responses, strict=True)
        fields |= {column: of_present(response, "system__name") for column, response in sides}
    return chosen.order_by("pk").values_list(
        *(fields[name] for name in COLUMNS),
        *turn_column(study).values(),
        "assignment__comment",
        "criterion",
        "pair",
        *PREFERENCES.responses,
    )


def table_rows(study: Study, records: Iterable[tuple[Any, ...]], tied: bool = True) -> Iterator[dict[str, Any]]:
    """`tied` is false where the study's own texts go with them."""
    rows = _rows(study, records)
    return ExportedAttributes(study).added(tied_to_texts(study, rows) if tied else rows)


def _rows(study: Study, records: Iterable[tuple[Any, ...]]) -> Iterator[RowOn]:
    return ((row, responses) for (row, _, _), responses in _given(study, records))


def _given(study: Study, records: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Given, tuple[int, int]]]:
    names = [*COLUMNS, *turn_column(study)]
    for *fields, labelers_comment, criterion, pair, a, b in records:
        row = dict(zip(names, fields, strict=True)) | dict.fromkeys(SCORED_AS, "")
        row["comment"] = row["comment"] or labelers_comment or ""
        yield (row, criterion, pair), (a, b)


def all_rows(study: Study, preferences: QuerySet[Preference] | None = None, winner: str = "winner") -> Iterator[RowOn]:
    """With the copies for equal responses, and the ties between them."""
    records = preference_records(study, preferences, winner).iterator(chunk_size=CHUNK)
    if not shares_scores(study):
        return _rows(study, records)
    return SharedPreferences(study).rows([given for given, _ in _given(study, records)])


def preference_rows(
    study: Study, preferences: QuerySet[Preference] | None = None, winner: str = "winner"
) -> Iterator[PreferenceRow]:
    """What `read_preferences` makes of the study's export. `winner` may name an annotation to read in its place."""
    for line, (row, _) in enumerate(all_rows(study, preferences, winner), 2):
        del row["round"], row["guidelines_version"]
        row["skill"] = "" if row["skill"] == OVERALL else row["skill"]
        row["domains"], row["subsets"] = tuple(row["domains"]), tuple(row["subsets"])
        row["time"] = row["time"] and row["time"].timestamp()
        yield PreferenceRow(line, **row).in_order()


def export_preferences(study: Study, file_format: str = "csv") -> Chunks:
    study.require(PREFERENCES, "export")
    rows = tied_to_texts(study, counted(all_rows(study), "Writing preferences"))
    return ExportedAttributes(study).lines(file_format, (*COLUMNS, *turn_column(study), *SCORED_AS, "text_hash"), rows)


def import_preferences(
    source: Source, study: Study, *, dry_run: bool = False, progress: ImportProgress = SILENT
) -> VerdictsImported:
    """A pair that the study did not sample is added. It enters the figures, and nobody is asked about it."""
    return _PreferenceLoader(study).load(source, dry_run, progress)


class _PreferenceLoader(Loader[PreferenceRow]):
    kind = PREFERENCES
    own_fields = ("pair", "winner", "when_a_first", "when_b_first")

    def read(self, source: Source) -> tuple[list[PreferenceRow], list[str]]:
        file = read_preferences(source)
        return file.rows, file.notes

    @cached_property
    def _asks_overall(self) -> bool:
        return self.study.rubric.skills.filter(name=OVERALL).exists()

    def place(self, row: PreferenceRow, units: UnitFinder) -> Place:
        if not row.skill and not self._asks_overall:
            hint = "Add a `skill` column, or load overall verdicts into a study that asks for them."
            raise BadRow("skill", "No skill is named, and the study compares skill by skill.", hint)
        criterion = units.criterion(row, row.skill or OVERALL)
        return criterion, units.response(row.instance, row.system_a), units.response(row.instance, row.system_b)

    def places(self, row: PreferenceRow, units: UnitFinder) -> tuple[PreferenceRow, Iterable[Place]]:
        """A copy is stored as the verdict that it repeats. A tie between equal responses is worked out anew."""
        place, first = self.place(row, units), self._in_place_of
        if not (row.scored_as_a or row.scored_as_b):
            return row, [place]
        compared = []
        for own, pk, name in zip((row.system_a, row.system_b), place[1:], row.compared, strict=True):
            equal = units.find_response(row.instance, name)  # None if the study is of some of the file's systems.
            if equal and first.get(equal, equal) != first.get(pk, pk):
                message = f"In this study '{own}' shares no preferences with '{name}' on '{row.instance}'."
                hint = "Load the same responses first. To store each row, use --map scored_as_a= --map scored_as_b=."
                raise BadRow("scored_as_a" if name == row.scored_as_a else "scored_as_b", message, hint)
            compared.append(name if equal else own)
        row = row._replace(system_a=compared[0], system_b=compared[1]).in_order()
        return row, [] if row.system_a == row.system_b else [self.place(row, units)]

    @cached_property
    def _in_place_of(self) -> dict[int, int]:
        return scored_in_place_of(self.study)

    def stored(self, verdicts: QuerySet[Any]) -> Iterable[tuple[Any, ...]]:
        """With the pair under which an export has a verdict whose own pair only serves."""
        yield from super().stored(verdicts.filter(pair__only_serves=False))
        if self._in_place_of and verdicts.filter(pair__only_serves=True).exists():
            given = [each for each, _ in _given(self.study, preference_records(self.study, verdicts))]
            for row, criterion, responses in SharedPreferences(self.study).originals(given):
                yield row["rater"], row["run"], criterion, *responses, row["winner"]

    def sharing_notes(self, placed: Sequence[tuple[PreferenceRow, Place]]) -> list[str]:
        if not self._in_place_of or any(row.scored_as_a or row.scored_as_b for row, _ in placed):
            return []
        return [
            "Some of the study's responses are equal. Where the file has no row for them, a preference serves each, "
            "and between them it is a tie. So the study's report can differ from one on the file alone."
        ]

    def contradiction(self, row: PreferenceRow, stored: str) -> str:
        return f"{row._replace(winner=stored).outcome} here, not {row.outcome}"

    def own_values(self, new: Sequence[tuple[PreferenceRow, Place]]) -> Iterable[tuple[Any, ...]]:
        item_of = dict(Criterion.objects.filter(item__study=self.study).values_list("pk", "item"))
        stored = Pair.objects.filter(item__study=self.study).values_list("item", "response_a", "response_b", "pk")
        pairs = {(item, a, b): pk for item, a, b, pk in stored}
        wanted = [(item_of[criterion], a, b) for _, (criterion, a, b) in new]
        missing = sorted(set(wanted) - pairs.keys())
        for batch in batched({pairs[key] for key in wanted if key in pairs} if self._in_place_of else (), CHUNK):
            Pair.objects.filter(pk__in=batch).update(only_serves=False)
        added = Pair.objects.bulk_create(
            Pair(item_id=item, response_a_id=a, response_b_id=b, is_sampled=False) for item, a, b in missing
        )
        pairs |= {key: pair.pk for key, pair in zip(missing, added, strict=True)}
        for (row, _), key in zip(new, wanted, strict=True):
            yield pairs[key], row.winner, row.when_a_first, row.when_b_first
