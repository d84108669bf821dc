"""Loading a scores table into a study."""

from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import PurePath

from django.db import connection, transaction

from annotation.models import Criterion, Rater, Score, Study
from annotation.panel.slots import lock_panel, seat_imported_labelers
from annotation.scores.values import shown
from metadata.files import Source
from metadata.files.cells import BadCell
from metadata.files.scores import ScoreRow, read_scores
from metadata.files.skills import SkillNames
from metadata.importing.outcome import ONLY_A_CHECK
from metadata.importing.progress import SILENT, Progress
from metadata.models import Response
from metadata.support.bulk import insert_rows
from metadata.support.errors import Problem, Refused
from metadata.support.names import suggestion

Placed = tuple[ScoreRow, int, int]  # A row with its criterion and response.


@dataclass(frozen=True)
class ScoresImported:
    added: int
    unchanged: int
    raters: int
    notes: list[str]
    dry_run: bool = False
    noun = "scores"

    def counts(self) -> dict[str, int]:
        return {"added": self.added, "unchanged": self.unchanged}

    def __str__(self) -> str:
        told = f"Scores: {self.added:,} added, {self.unchanged:,} already there. Raters in the file: {self.raters:,}."
        return f"{told} {ONLY_A_CHECK}" if self.dry_run else told


class _BadRow(Exception):
    def __init__(self, field: str, message: str, cure: str) -> None:
        self.field, self.message, self.cure = field, message, cure


class _Faults:
    """The same fault on many lines is told once, at the first."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.problems: dict[tuple[str, int], Problem] = {}

    def add(self, bad: _BadRow, line: int) -> None:
        problem = Problem(bad.message, bad.cure, self._file, line, bad.field)
        self.problems.setdefault((bad.message, line if bad.field == "score" else 0), problem)


def import_scores(
    source: Source, study: Study, *, dry_run: bool = False, progress: Progress = SILENT
) -> ScoresImported:
    """All or nothing. A score that is already there is left alone, and one that contradicts it is refused."""
    progress.step(f"Reading {PurePath(source.name).name}")
    file = read_scores(source)
    progress.file_read(source, file.rows)
    progress.step("Comparing with what is stored")
    faults, items = _Faults(source.name), _items(study)
    placed = _place(file.rows, study, faults)

    # Labelers wait from here on, and only if something may be stored.
    storing = not dry_run and not faults.problems
    with transaction.atomic() if storing else nullcontext():
        panel = lock_panel(study.pk) if storing else None
        if panel and _items(study) != items:  # An instance was corrected meanwhile.
            placed = _place(file.rows, study, faults)
        raters = _Raters(study, file.rows)
        new = _not_yet_stored(placed, study, raters, faults)
        if faults.problems:
            raise Refused(sorted(faults.problems.values(), key=lambda problem: problem.line or 0))
        if panel:
            _store(new, raters.save({row.rater for row, _, _ in new}), progress)
            seat_imported_labelers(study, panel)
    names = {row.rater for row in file.rows}
    return ScoresImported(len(new), len(file.rows) - len(new), len(names), file.notes, dry_run)


def _items(study: Study) -> set[int]:
    return set(study.items.filter(retired=False).values_list("pk", flat=True))


def _place(rows: list[ScoreRow], study: Study, faults: _Faults) -> list[Placed]:
    units, placed = _Units(study), []
    for row in rows:
        try:
            criterion, response = units.find(row)
            _check_value(row, study)
            placed.append((row, criterion, response))
        except _BadRow as bad:
            faults.add(bad, row.line)
    return placed


def _not_yet_stored(placed: list[Placed], study: Study, raters: "_Raters", faults: _Faults) -> list[Placed]:
    stored = Score.objects.real(study).filter(rater__in=raters.stored)
    values = {
        tuple(key): value for *key, value in stored.values_list("rater__name", "criterion", "response", "run", "value")
    }
    new = []
    for entry in placed:
        row, criterion, response = entry
        key = (row.rater, criterion, response, row.run)
        try:
            rater = raters.find(row)
            if key not in values:
                raters.check_may_gain(rater, row)
                values[key] = row.score
                new.append(entry)
            elif values[key] != row.score:
                message = f"'{row.rater}' has already given {shown(values[key])} here, not {shown(row.score)}."
                raise _BadRow("score", message, "Correct the file, or load it under another rater's name.")
        except _BadRow as bad:
            faults.add(bad, row.line)
    return new


def _store(new: list[Placed], rater_ids: dict[str, int], progress: Progress) -> None:
    adapt = connection.ops.adapt_datetimefield_value
    times = {row.time for row, _, _ in new}
    moments = {time: None if time is None else adapt(datetime.fromtimestamp(time, UTC)) for time in times}
    fields = ("rater", "criterion", "response", "run", "value", "comment", "seconds", "created_at")
    rows = [
        (rater_ids[row.rater], criterion, response, row.run, row.score, row.comment, row.seconds, moments[row.time])
        for row, criterion, response in new
    ]
    insert_rows(Score, rows, fields, lambda done: progress.step("Storing scores", done, len(rows)))


def _check_value(row: ScoreRow, study: Study) -> None:
    if row.kind != Rater.Kind.HUMAN:
        return
    rubric = study.rubric
    if row.score is not None and row.score not in rubric.scale:
        cure = f"A person's score is a whole number from {rubric.lowest} to {rubric.highest}, or N/A."
        raise _BadRow("score", f"{shown(row.score)} is off the scale.", f"{cure} For a metric, set `kind` to judge.")
    if row.run != 1:
        raise _BadRow("run", f"'{row.rater}' is a person, and only judges have repeats.", "Leave `run` empty.")


class _Raters:
    """The study's raters by name, with those that the file brings."""

    def __init__(self, study: Study, rows: list[ScoreRow]) -> None:
        kinds = {row.rater: row.kind for row in rows}
        self._study = study
        self._simulated = {row.rater for row in rows if row.simulated}
        self.stored = [rater for rater in study.raters.all() if rater.name in kinds]
        self._known = {
            name: Rater(study=study, name=name, kind=kind, imported=True, simulated=name in self._simulated)
            for name, kind in kinds.items()
        } | {rater.name: rater for rater in self.stored}

    def save(self, gaining: set[str]) -> dict[str, int]:
        """Stores the newcomers, marks those who gain scores, and returns everyone's id by name."""
        Rater.objects.bulk_create(rater for rater in self._known.values() if not rater.pk)
        marked = [rater.pk for rater in self.stored if rater.name in gaining]
        self._study.raters.filter(pk__in=marked).update(imported=True)
        return {name: rater.pk for name, rater in self._known.items()}

    def find(self, row: ScoreRow) -> Rater:
        rater = self._known[row.rater]
        if rater.kind != row.kind:
            message = f"'{rater}' is a {rater.kind} in this study, not a {row.kind}."
            raise _BadRow("kind", message, "Correct `kind`, or use another name.")
        return rater

    def check_may_gain(self, rater: Rater, row: ScoreRow) -> None:
        if rater.kind == Rater.Kind.JUDGE and not rater.imported:
            raise _BadRow("rater", f"'{rater}' is a judge that runs here.", "Load these scores under another name.")
        if rater.simulated != (row.rater in self._simulated):
            raise _BadRow("simulated", f"'{rater}' would have both real and simulated scores.", "Use another name.")


class _Units:
    """Finds the criterion and response that a row's names point to."""

    def __init__(self, study: Study) -> None:
        self._systems = dict(study.systems.values_list("name", "pk"))
        self._skills = list(study.rubric.skills.values_list("name", flat=True))
        self._criteria: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
        criteria = Criterion.objects.filter(item__study=study, item__retired=False)
        for key, skill, subquestion, pk in criteria.values_list(
            "item__instance__key", "skill__name", "subquestion", "pk"
        ):
            self._criteria[key][skill, subquestion] = pk
        responses = Response.objects.filter(
            system__in=self._systems.values(), instance__items__study=study, instance__items__retired=False
        )
        self._responses = {
            (key, system): pk for key, system, pk in responses.values_list("instance__key", "system", "pk")
        }
        self._skill_named = cache(SkillNames(self._skills).match)
        self._cure_for_skill = cache(lambda name: suggestion(name, self._skills))

    def find(self, row: ScoreRow) -> tuple[int, int]:
        if row.instance not in self._criteria:
            cure = "Check the id, that one of the study's systems has a response to it, and that it is not quarantined."
            raise _BadRow("instance", f"The study has no instance '{row.instance}'.", cure)
        return self._criterion(row), self._response(row)

    def _criterion(self, row: ScoreRow) -> int:
        criteria = self._criteria[row.instance]
        if not row.skill:
            if len(criteria) > 1:
                raise _BadRow("skill", "No skill is named.", "Add a `skill` column: an instance has several.")
            return next(iter(criteria.values()))
        try:
            skill = self._skill_named(row.skill)
        except BadCell:
            cure = self._cure_for_skill(row.skill)
            raise _BadRow("skill", f"The rubric has no skill '{row.skill}'.", cure) from None
        if (skill, row.subquestion) not in criteria:
            asked = f"{skill}: {row.subquestion}" if row.subquestion else skill
            has = ", ".join(f"{name}: {question}" if question else name for name, question in criteria)
            field = "subquestion" if any(name == skill for name, _ in criteria) else "skill"
            raise _BadRow(field, f"Instance '{row.instance}' is not scored on {asked}.", f"It has {has}.")
        return criteria[skill, row.subquestion]

    def _response(self, row: ScoreRow) -> int:
        if not row.system and len(self._systems) > 1:
            raise _BadRow("system", "No system is named.", "Add a `system` column: the study has several.")
        name = row.system or next(iter(self._systems))
        if name not in self._systems:
            raise _BadRow("system", f"The study has no system '{name}'.", suggestion(name, self._systems))
        response = self._responses.get((row.instance, self._systems[name]))
        if response is None:
            raise _BadRow("system", f"'{name}' has no response to instance '{row.instance}'.", "Import it first.")
        return response
