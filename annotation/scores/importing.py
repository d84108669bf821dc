"""Loading a scores table into a study."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db import transaction

from annotation.models import Criterion, Rater, Score, Study
from annotation.panel.slots import lock_panel, seat_imported_labelers
from annotation.scores.values import shown
from metadata.files import Source
from metadata.files.columns import fold
from metadata.files.scores import ScoreRow, read_scores
from metadata.models import Response
from metadata.support.errors import Problem, Refused
from metadata.support.names import suggestion

BATCH = 5_000


@dataclass(frozen=True)
class ScoresImported:
    added: int
    unchanged: int
    raters: int
    notes: list[str]

    def __str__(self) -> str:
        return f"Scores: {self.added:,} added, {self.unchanged:,} already there. Raters in the file: {self.raters:,}."


class _BadRow(Exception):
    def __init__(self, field: str, message: str, cure: str) -> None:
        self.field, self.message, self.cure = field, message, cure


def import_scores(source: Source, study: Study) -> ScoresImported:
    """All or nothing. A score that is already there is left alone, and one that contradicts it is refused."""
    file = read_scores(source)
    with transaction.atomic():
        panel = lock_panel(study.pk)
        units, raters = _Units(study), _Raters(study, file.rows)
        stored = Score.objects.real(study).values_list("rater", "criterion", "response", "run", "value")
        values = {tuple(key): value for *key, value in stored}
        new = []
        problems: dict[tuple[str, int], Problem] = {}
        for row in file.rows:
            try:
                rater = raters.find(row)
                criterion, response = units.find(row)
                _check_value(row, study)
                key = (rater.pk, criterion, response, row.run)
                if key not in values:
                    raters.check_may_gain(rater, row)
                    values[key] = row.score
                    new.append((*key, row))
                elif values[key] != row.score:
                    message = f"'{row.rater}' has already given {shown(values[key])} here, not {shown(row.score)}."
                    raise _BadRow("score", message, "Correct the file, or load it under another rater's name.")
            except _BadRow as bad:
                # The same fault on many lines is told once, at the first.
                problems.setdefault(
                    (bad.message, row.line if bad.field == "score" else 0),
                    Problem(bad.message, bad.cure, source.name, row.line, bad.field),
                )
        if problems:
            raise Refused(problems.values())
        for start in range(0, len(new), BATCH):
            Score.objects.bulk_create(_score(*fields) for fields in new[start : start + BATCH])
        study.raters.filter(pk__in={rater for rater, *_ in new}).update(imported=True)
        seat_imported_labelers(study, panel)
    return ScoresImported(len(new), len(file.rows) - len(new), len({row.rater for row in file.rows}), file.notes)


def _score(rater: int, criterion: int, response: int, run: int, row: ScoreRow) -> Score:
    return Score(
        rater_id=rater,
        criterion_id=criterion,
        response_id=response,
        run=run,
        value=row.score,
        comment=row.comment,
        seconds=row.seconds,
        created_at=None if row.time is None else datetime.fromtimestamp(row.time, UTC),
    )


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
        self._known = {rater.name: rater for rater in study.raters.all()}
        self._simulated = {row.rater for row in rows if row.simulated}
        newcomers = study.raters.bulk_create(
            Rater(study=study, name=name, kind=kind, imported=True, simulated=name in self._simulated)
            for name, kind in {row.rater: row.kind for row in rows}.items()
            if name not in self._known
        )
        self._known |= {rater.name: rater for rater in newcomers}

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
        self._skills = {fold(name): name for name in study.rubric.skills.values_list("name", flat=True)}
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
        self._skill_of: dict[str, str | None] = {}

    def find(self, row: ScoreRow) -> tuple[int, int]:
        if row.instance not in self._criteria:
            cure = "Check the id, and that one of the study's systems has a response to it."
            raise _BadRow("instance", f"The study has no instance '{row.instance}'.", cure)
        return self._criterion(row), self._response(row)

    def _criterion(self, row: ScoreRow) -> int:
        criteria = self._criteria[row.instance]
        if not row.skill:
            if len(criteria) > 1:
                raise _BadRow("skill", "No skill is named.", "Add a `skill` column: an instance has several.")
            return next(iter(criteria.values()))
        if row.skill not in self._skill_of:
            self._skill_of[row.skill] = self._skills.get(fold(row.skill))
        skill = self._skill_of[row.skill]
        if skill is None:
            raise _BadRow(
                "skill", f"The rubric has no skill '{row.skill}'.", suggestion(row.skill, self._skills.values())
            )
        if (skill, row.subquestion) not in criteria:
            asked = f"{skill}: {row.subquestion}" if row.subquestion else skill
            has = ", ".join(f"{name}: {question}" if question else name for name, question in criteria)
            raise _BadRow("skill", f"Instance '{row.instance}' is not scored on {asked}.", f"It has {has}.")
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
