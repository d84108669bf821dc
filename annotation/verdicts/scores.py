"""The scores table: writing it, and loading it into a study."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.dispatch import Signal

from annotation.models import SCORES, Criterion, Rater, Score, Study
from annotation.models.scores import shown, written
from annotation.responses import responses_of_study, sample_column
from annotation.reuse.scores import for_each_system, scored_in_place_of
from annotation.sample.history import History
from annotation.turns import turn_column, words_by_turn
from annotation.verdicts.attributes import ExportedAttributes, RowOn
from annotation.verdicts.importing import Loader, VerdictsImported
from annotation.verdicts.places import BadRow, Place, UnitFinder
from annotation.verdicts.texts import MOST_REMEMBERED, tied_to_texts
from annotation.verdicts.units import as_one_comment
from metadata.files import Source
from metadata.files.preferences import holds_preferences
from metadata.files.scores import HISTORY, OWN, ScoreRow, read_scores
from metadata.files.writing import Chunks
from metadata.importing.progress import SILENT, ImportProgress
from metadata.jobs.work import counted
from metadata.lib.errors import Refused
from metadata.lib.scales import written_scale
from metadata.lib.sql import batched
from metadata.models import Response

_FIELDS = {
    "instance": "criterion__item__instance__key",
    "system": "served_system",
    "skill": "criterion__skill__name",
    "rater": "rater__name",
    "kind": "rater__kind",
    "run": "run",
    "score": "value",
    "subquestion": "criterion__subquestion",
    "domains": "criterion__item__instance__domains",
    "difficulty": "criterion__item__instance__difficulty",
    "comment": "comment",
    "seconds": "seconds",
    "time": "created_at",
    "round": "assignment__sampled__round__number",
    "simulated": "rater__simulated",
    "task": "criterion__item__instance__task",
    "subsets": "criterion__item__instance__subsets",
    "ability": "criterion__skill__ability",
    "chance": "chance",
    "unreadable": "unreadable",
}
SHARED_FIELDS = {name: path for name, path in _FIELDS.items() if name not in ("system", "score")}  # With preferences.
COLUMNS = (*_FIELDS, "position", "words", "scale", "guidelines_version", "scored_as")
CHUNK = 2_000

# Judges belong to a higher app. Both deal in `learned`: by a judge's name, the ids of instances that it learned from.
learned_wanted, learned_imported = Signal(), Signal()


def _parts(study: Study) -> dict[str, str]:
    return turn_column(study) | sample_column(study, "served_sample")


def score_records(study: Study) -> QuerySet[Score, Any]:
    """The counted scores, a row for each system, in a stable order. Slice them, then pass them to `score_rows`."""
    extra = ("served", "response", "scored_as", "assignment__response_ids", "assignment__comment", "guidelines_version")
    return (
        for_each_system(Score.objects.counted(study), study)
        .order_by("pk", "served")
        .values_list(*_FIELDS.values(), *_parts(study).values(), *extra)
    )


def score_rows(study: Study, records: Iterable[tuple[Any, ...]], tied: bool = True) -> Iterator[dict[str, Any]]:
    """`tied` is false where the study's own texts go with them."""
    rows = _rows(study, records, History(study), _learned(study))
    return ExportedAttributes(study).added(tied_to_texts(study, rows) if tied else rows)


def _learned(study: Study) -> dict[str, set[str]]:
    answers: list[Any] = learned_wanted.send(Study, study=study)
    return {name: keys for _, found in answers for name, keys in found.items()}


def _rows(
    study: Study, records: Iterable[tuple[Any, ...]], history: History, learned: dict[str, set[str]]
) -> Iterator[RowOn]:
    scales = {skill: written_scale(scale) for skill, scale in study.rubric.scales.items()}
    metrics = set(study.raters.filter(own_scale=True).values_list("name", flat=True))
    juries = set(study.raters.filter(is_jury=True).values_list("name", flat=True))
    words: dict[int, int] = {}
    of_turns = words_by_turn(responses_of_study(study)) if study.by_turn else {}
    names = [*_FIELDS, *_parts(study)]
    for chunk in batched(records, CHUNK):
        if len(words) > MOST_REMEMBERED:
            words.clear()
        words |= word_counts(Response.objects.filter(pk__in={record[len(names)] for record in chunk} - words.keys()))
        for *fields, response, scored, scored_as, shown_order, labelers_comment, guidelines_version in chunk:
            row = dict(zip(names, fields, strict=True))
            row["score"] = written(row["score"])
            row["comment"] = as_one_comment(row["comment"], labelers_comment)
            row["seconds"] = None if scored_as else row["seconds"]
            row["position"] = shown_order.index(scored) + 1 if shown_order else None
            row |= {"words": words[response], "scale": OWN if row["rater"] in metrics else scales[row["skill"]]}
            if study.by_turn:
                row["words"] = of_turns.get((response, row["turn"]), 0)
            row |= {"guidelines_version": guidelines_version, "scored_as": scored_as}
            if learned:
                row["learned_from"] = row["instance"] in learned.get(row["rater"], ()) or None
            if juries:
                row["is_jury"] = row["rater"] in juries or None
            yield row | history.cells(row) if history else row, (response,)


def word_counts(responses: QuerySet[Response]) -> dict[int, int]:
    return {pk: len(text.split()) for pk, text in responses.values_list("pk", "text").iterator(chunk_size=CHUNK)}


def export_scores(study: Study, file_format: str = "csv") -> Chunks:
    study.require(SCORES, "export")
    history, learned, has_jury = History(study), _learned(study), study.raters.filter(is_jury=True).exists()
    stored = Score.objects.filter(rater__study=study)  # Near enough for a progress bar, and far quicker to count.
    # Given their ids, SQLite finds them in order. By rater, it would make and sort every row before giving the first.
    in_order = score_records(study).filter(pk__in=stored)
    records = counted(in_order.iterator(chunk_size=CHUNK), "Writing scores", stored.count)
    rows = _rows(study, records, history, learned)
    optional = *HISTORY * bool(history), *["learned_from"] * bool(learned), *["is_jury"] * has_jury
    columns = (*_FIELDS, *_parts(study), *COLUMNS[len(_FIELDS) :], *optional, "text_hash")
    return ExportedAttributes(study).lines(file_format, columns, tied_to_texts(study, rows))


def import_scores(
    source: Source, study: Study, *, dry_run: bool = False, progress: ImportProgress = SILENT
) -> VerdictsImported:
    return _ScoreLoader(study).load(source, dry_run, progress)


class _ScoreLoader(Loader[ScoreRow]):
    kind = SCORES
    own_fields = ("response", "value", "chance", "unreadable")
    may_store_aside = True

    def read(self, source: Source) -> tuple[list[ScoreRow], list[str]]:
        try:
            file = read_scores(source)
        except Refused:
            if not holds_preferences(source):
                raise
            hint = "Make a study that compares (create_study --ask pairs), and load it there (import_preferences)."
            raise source.refusal("This is a table of preferences, and the study collects scores.", hint) from None
        if self.study.has_samples and not file.names_samples:
            message = "The table has no `sample` column, and a system has several responses to an instance here."
            raise source.refusal(message, "Add the column, so that each score goes to its own response.")
        self._whole_response_judges = file.whole_response_judges()
        return file.rows, file.notes

    def place(self, row: ScoreRow, units: UnitFinder) -> Place:
        place = units.criterion(row, row.skill), self._response(row, units)
        scale = self.study.rubric.scale or self._scales[place[0]]
        if not self.study.rubric.has_one_scale and row.scale not in (None, OWN, scale) and row.kind == Rater.Kind.HUMAN:
            message = f"The skill is scored from {written_scale(scale)}, and the row names another scale."
            raise BadRow("scale", message, "Load it into a study with the rubric that it was scored on.")
        if row.kind == Rater.Kind.HUMAN and row.score is not None and row.score not in scale:
            hint = f"A person's score is a whole number from {written_scale(scale)}, or N/A."
            raise BadRow("score", f"{shown(row.score)} is off the scale.", f"{hint} For a metric, set `kind` to judge.")
        return place

    @cached_property
    def _scales(self) -> dict[int, range]:
        """By criterion."""
        skills = Criterion.objects.filter(item__study=self.study).values_list("pk", "skill__name")
        return {criterion: self.study.rubric.scales[skill] for criterion, skill in skills}

    def places(self, row: ScoreRow, units: UnitFinder) -> tuple[ScoreRow, Iterable[Place]]:
        """A judge's result for a whole response goes to each of its criteria, and is no score on the rubric."""
        if row.rater not in self._whole_response_judges or len(criteria := units.criteria(row)) < 2:
            return super().places(row, units)
        response = self._response(row, units)
        row = row._replace(scale=OWN, seconds=row.seconds and row.seconds / len(criteria))
        return row, [(criterion, response) for criterion in criteria]

    def _response(self, row: ScoreRow, units: UnitFinder) -> int:
        """The copy of a score is stored as that score, and so only once."""
        own = units.response(row.instance, row.system, row.sample)
        if not row.scored_as:
            return own
        scored = units.find_response(row.instance, row.scored_as)
        if scored is None:  # The study is of some of the file's systems.
            return self._in_place_of.get(own, own)
        if self._in_place_of.get(own, own) != self._in_place_of.get(scored, scored):
            message = f"In this study '{row.system}' shares no scores with '{row.scored_as}' on '{row.instance}'."
            hint = "Load the same responses first. To store each row as a score of its own, use --map scored_as=."
            raise BadRow("scored_as", message, hint)
        return scored

    @cached_property
    def _in_place_of(self) -> dict[int, int]:
        return scored_in_place_of(self.study)

    def stored(self, verdicts: QuerySet[Any]) -> Iterable[tuple[Any, ...]]:
        """As an export has them, where a score on a replaced response is that of the first which it still serves."""
        rows = for_each_system(verdicts, self.study).filter(scored_as="")
        return rows.values_list("rater__name", "run", "criterion", "served", "value")

    def sharing_notes(self, placed: Sequence[tuple[ScoreRow, Place]]) -> list[str]:
        if not self._in_place_of:
            return []
        held = responses_of_study(self.study).values_list("pk", flat=True)
        sizes = Counter(self._in_place_of.get(pk, pk) for pk in held)
        given = Counter((self._in_place_of.get(pk, pk), on, row.rater, row.run) for row, (on, pk) in placed)
        if not (lacking := sum(max(sizes[scored] - rows, 0) for (scored, *_), rows in given.items())):
            return []
        return [
            "A score also serves each equal response that its rater has not scored. The file has no row for "
            f"{lacking:,} of those, so the study's report can differ from one on the file alone."
        ]

    def contradiction(self, row: ScoreRow, stored: float | None) -> str:
        return f"{shown(stored)} here, not {shown(row.score)}"

    def own_values(self, new: Sequence[tuple[ScoreRow, Place]]) -> Iterable[tuple[Any, ...]]:
        return ((response, row.score, row.chance, row.unreadable) for row, (_, response) in new)

    def after_storing(self, new: Sequence[tuple[ScoreRow, Place]]) -> None:
        learned = defaultdict(set)
        for row, _ in new:
            if row.learned_from and row.kind == Rater.Kind.JUDGE:
                learned[row.rater].add(row.instance)
        if learned:
            learned_imported.send(Study, study=self.study, learned=learned)
