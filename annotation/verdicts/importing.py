"""Loading a table of verdicts into a study: all of it or nothing, and nothing twice."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import PurePath
from typing import Any, Generic, TypeVar, cast

from django.db import connection, transaction
from django.db.models import Count, QuerySet, Sum

from annotation.assignments.slots import assign_imported_labelers, lock_panel
from annotation.hiding import writing_hidden
from annotation.models import Panel, Rater, Study, VerdictKind
from annotation.responses import responses_of_study
from annotation.verdicts.imported_raters import Raters
from annotation.verdicts.places import BadRow, Place, UnitFinder
from annotation.verdicts.texts import EARLIER, WORDING, TextHashes
from metadata.files import Source
from metadata.files.preferences import PreferenceRow
from metadata.files.scores import OWN, ScoreRow
from metadata.importing.progress import ONLY_A_CHECK, ImportProgress
from metadata.lib.errors import Problem, Refused
from metadata.lib.events import record_import
from metadata.lib.hiding import LARGE, can_take_turns, hidden_name, in_turns
from metadata.lib.sql import insert_rows
from metadata.models import Rubric

Row = TypeVar("Row", bound=ScoreRow | PreferenceRow)


class Faults:
    """The same fault on many lines is told once, at the first."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.problems: dict[tuple[str, int], Problem] = {}

    def add(self, bad: BadRow, line: int) -> None:
        problem = Problem(bad.message, bad.hint, self._file, line, bad.field)
        self.problems.setdefault((bad.message, line if bad.field in ("score", "winner") else 0), problem)


@dataclass(frozen=True)
class VerdictsImported:
    noun: str
    added: int
    unchanged: int
    raters: int
    notes: list[str]
    dry_run: bool = False

    def counts(self) -> dict[str, int]:
        return {"added": self.added, "unchanged": self.unchanged}

    def __str__(self) -> str:
        told = f"{self.added:,} added, {self.unchanged:,} already there. Raters in the file: {self.raters:,}."
        return f"{self.noun.capitalize()}: {told}" + (f" {ONLY_A_CHECK}" if self.dry_run else "")


@dataclass(frozen=True)
class Compared(Generic[Row]):
    placed: list[tuple[Row, Place]]
    raters: Raters
    new: list[tuple[Row, Place]]


class Loader(ABC, Generic[Row]):
    kind: VerdictKind
    own_fields: tuple[str, ...]  # The model's fields that `own_values` fills.
    may_store_aside = False  # True if `own_values` stores nothing.

    def __init__(self, study: Study) -> None:
        self.study = study

    @abstractmethod
    def read(self, source: Source) -> tuple[list[Row], list[str]]:
        """The rows, and notes."""

    @abstractmethod
    def place(self, row: Row, units: UnitFinder) -> Place:
        """Raises `BadRow` if the study has no place for it."""

    def places(self, row: Row, units: UnitFinder) -> tuple[Row, Iterable[Place]]:
        """The row as it is stored, and every place that takes it."""
        return row, [self.place(row, units)]

    @abstractmethod
    def contradiction(self, row: Row, stored: Any) -> str:
        """What was given, and what the row says instead."""

    @abstractmethod
    def own_values(self, new: Sequence[tuple[Row, Place]]) -> Iterable[tuple[Any, ...]]:
        """For each new row. It may store what they refer to."""

    def after_storing(self, new: Sequence[tuple[Row, Place]]) -> None:
        """In the same transaction."""

    def stored(self, verdicts: QuerySet[Any]) -> Iterable[tuple[Any, ...]]:
        """Each one's rater, run, place and value."""
        return verdicts.values_list("rater__name", "run", "criterion", *self.kind.responses, self.kind.value)

    def sharing_notes(self, placed: Sequence[tuple[Row, Place]]) -> list[str]:
        """Where the study will count more than the file says."""
        return []

    def load(self, source: Source, dry_run: bool, progress: ImportProgress) -> VerdictsImported:
        """A verdict that is already there is left alone, and one that contradicts it is refused."""
        self.study.require(self.kind, "import")
        progress.step(f"Reading {PurePath(source.name).name}")
        rows, notes = self.read(source)
        progress.file_read(source, rows)
        progress.step("Comparing with what is stored")
        standing, compared = self._standing(rows), self._compare(rows, source)
        if not dry_run:
            with self._stored_aside(compared, progress) as aside, transaction.atomic():
                panel = lock_panel(self.study.pk)  # Labelers wait from here on.
                if self._standing(rows) != standing:
                    compared, aside = self._compare(rows, source), set()
                self._store_the_rest(compared, aside, panel, progress)
                imported = self._imported(rows, compared, notes)
                record_import(self.kind.plural, [source.name], imported.counts(), self.study)
                progress.stored([imported])
        notes += compared.raters.notes() + self._wording_notes(rows) + self.sharing_notes(compared.placed)
        return self._imported(rows, compared, notes, dry_run)

    def _imported(
        self, rows: list[Row], compared: Compared[Row], notes: list[str], dry_run: bool = False
    ) -> VerdictsImported:
        added, raters = len({id(row) for row, _ in compared.new}), len({row.rater for row in rows})
        return VerdictsImported(self.kind.plural, added, len(rows) - added, raters, notes, dry_run)

    def _standing(self, rows: list[Row]) -> list[object]:
        """It differs after any change that `_compare` would notice, and is far quicker to read."""
        names = {row.rater for row in rows}
        raters = self.study.raters.order_by("pk").values_list("pk", "name", "imported", "own_scale")
        given = self.kind.model.objects.filter(rater__in=[pk for pk, name, *_ in raters if name in names])
        return [*raters, *(each.aggregate(Count("pk"), Sum("pk")) for each in (given, responses_of_study(self.study)))]

    def _compare(self, rows: list[Row], source: Source) -> Compared[Row]:
        faults = Faults(source.name)
        placed = self._placed(rows, faults)
        raters = Raters(self.study, [row for row, _ in placed])
        new = self._not_yet_stored(placed, raters, faults)
        if faults.problems:
            raise Refused(sorted(faults.problems.values(), key=lambda problem: problem.line or 0))
        return Compared(placed, raters, new)

    def _placed(self, rows: list[Row], faults: Faults) -> list[tuple[Row, Place]]:
        units = UnitFinder(self.study)
        placed: list[tuple[Row, Place]] = []
        hashes = TextHashes(self.study)
        if any(row.text_hash for row in rows):
            hashes.read(set(responses_of_study(self.study).values_list("pk", flat=True)))
        for row in rows:
            try:
                if row.text_hash and row.instance.endswith(EARLIER):
                    row = cast(Row, row._replace(instance=row.instance.removesuffix(EARLIER)))
                row, found = self.places(row, units)
                places = list(found)
                if row.text_hash and places:
                    self._check_hash(row, places[0], units, hashes)
                if row.kind == Rater.Kind.HUMAN and row.run != 1:
                    message = f"'{row.rater}' is a person, and only judges have repeats."
                    raise BadRow("run", message, "Leave `run` empty.")
                placed += ((row, place) for place in places)
            except BadRow as bad:
                faults.add(bad, row.line)
        return placed

    def _check_hash(self, row: Row, place: Place, units: UnitFinder, hashes: TextHashes) -> None:
        texts, _, wording = row.text_hash.partition(f"-{WORDING}")
        anyway = "To load them all the same, read no hash (--map text_hash=)."
        if sorted(texts.split("-")) != sorted(map(hashes.of, place[1:])):
            message = f"This was given for another text than the study has for instance '{row.instance}'."
            raise BadRow("text_hash", message, f"Leave out its rows. {anyway}")
        skill, subquestion = units.asked[place[0]]
        if wording and WORDING + wording != hashes.of_wording(skill, subquestion) and getattr(row, "scale", "") != OWN:
            message = f"This was given under another wording of {skill} than {self.study.rubric} has."
            hint = f"Leave out that skill's rows, or let `create_study --like` carry over what still applies. {anyway}"
            raise BadRow("text_hash", message, hint)

    def _wording_notes(self, rows: list[Row]) -> list[str]:
        rubric = self.study.rubric
        if all(row.text_hash for row in rows) or Rubric.objects.filter(name=rubric.name).count() == 1:
            return []
        return [
            f"Rubric '{rubric.name}' has several versions, and the file does not say under which its "
            f"{self.kind.plural} were given. They count as {rubric}'s."
        ]

    def _not_yet_stored(
        self, placed: list[tuple[Row, Place]], raters: Raters, faults: Faults
    ) -> list[tuple[Row, Place]]:
        stored = self.kind.model.objects.real(self.study).filter(rater__in=raters.stored)
        values = {tuple(key): value for *key, value in self.stored(stored)}
        new = []
        for row, place in placed:
            key, value = (row.rater, row.run, *place), getattr(row, self.kind.column)
            try:
                rater = raters.find(row)
                if key not in values:
                    raters.check_may_gain(rater, row)
                    values[key] = value
                    new.append((row, place))
                elif values[key] != value:
                    message = f"'{row.rater}' has already given {self.contradiction(row, values[key])}."
                    raise BadRow(self.kind.column, message, "Correct the file, or load it under another rater's name.")
            except BadRow as bad:
                faults.add(bad, row.line)
        return new

    @contextmanager
    def _stored_aside(self, compared: Compared[Row], progress: ImportProgress) -> Iterator[set[str]]:
        """On SQLite, many verdicts of new raters wait in a hidden study, and will move with them. Gives their names."""
        names = compared.raters.newcomers if self.may_store_aside and can_take_turns() else set()
        theirs = [each for each in compared.new if each[0].rater in names]
        if len(theirs) < LARGE:
            yield set()
            return
        with writing_hidden():
            with in_turns():
                aside = Study.objects.create(name=hidden_name(), dataset=self.study.dataset, rubric=self.study.rubric)
                self._store(theirs, compared.raters.save_aside(aside), progress)
            yield names

    def _store_the_rest(self, compared: Compared[Row], aside: set[str], panel: Panel, progress: ImportProgress) -> None:
        ids = compared.raters.save({row.rater for row, _ in compared.new})
        self._store([each for each in compared.new if each[0].rater not in aside], ids, progress)
        self.after_storing(compared.new)
        if any(row.kind == Rater.Kind.HUMAN for row, _ in compared.placed):
            assign_imported_labelers(self.study, panel)

    def _store(self, new: list[tuple[Row, Place]], rater_ids: dict[str, int], progress: ImportProgress) -> None:
        @cache
        def moment(time: float | None) -> Any:
            return None if time is None else connection.ops.adapt_datetimefield_value(datetime.fromtimestamp(time, UTC))

        fields = ("rater", "criterion", "run", "comment", "seconds", "created_at", *self.own_fields)
        own_values = self.own_values(new)
        rows = [
            (rater_ids[row.rater], place[0], row.run, row.comment, row.seconds, moment(row.time), *own)
            for (row, place), own in zip(new, own_values, strict=True)
        ]
        doing = f"Storing {self.kind.plural}"
        insert_rows(self.kind.model, rows, fields, lambda done: progress.step(doing, done, len(rows)))
