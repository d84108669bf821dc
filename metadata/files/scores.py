"""The scores table: one row for each score that a rater gave."""

import gc
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from functools import cache, lru_cache
from operator import call
from typing import Any, NamedTuple
from unicodedata import normalize

from metadata.files import cells
from metadata.files.cells import BadCell
from metadata.files.columns import OTHER_IDS, Column, fold, listing, quoted
from metadata.files.layouts.label_studio import label_studio
from metadata.files.layouts.reviews import score_dictionaries
from metadata.files.layouts.wide import numbered_skills, wide_scores
from metadata.files.source import Source
from metadata.files.table import Parser, Table
from metadata.vocabulary import flask_skills


class ScoreRow(NamedTuple):
    line: int
    instance: str
    system: str = ""
    skill: str = ""
    subquestion: str = ""
    rater: str = ""
    kind: str = "human"
    run: int = 1
    score: float | None = None  # None is N/A
    domains: tuple[str, ...] = ()
    difficulty: int | None = None
    comment: str = ""
    seconds: float | None = None
    simulated: bool = False
    time: float | None = None  # Seconds since 1970.
    words: float | None = None
    task: str = ""
    subsets: tuple[str, ...] = ()
    ability: str = ""
    scale: range | None = None  # The rubric's.


@dataclass(frozen=True)
class ScoreFile:
    rows: list[ScoreRow]
    notes: list[str]


# In the order of ScoreRow's fields.
COLUMNS = (
    Column("instance", ("instance_id", "question_id", "item", "item_id", "idx", "id", *OTHER_IDS[1:]), required=True),
    Column("system", ("model", "system_name", "model_name")),
    Column("skill", ("criterion", "skill_name", "dimension", "aspect")),
    Column("subquestion"),
    Column(
        "rater",
        ("labeler", "labeller", "annotator", "rater_id", "annotator_id", "reviewer", "coder", "worker_id"),
        required=True,
    ),
    Column("kind"),
    Column("run"),
    Column("score", ("rating",), required=True),
    Column("domains", ("domain", "domain_labeled")),
    Column("difficulty", ("difficulty_labeled",)),
    Column("comment", ("comments",)),
    Column("seconds"),
    Column("simulated"),
    Column("time"),
    Column("words"),
    Column("task"),
    Column("subsets", ("subset",)),
    Column("ability"),
    Column("scale"),
)
LAYOUTS = (label_studio, score_dictionaries, numbered_skills, wide_scores)
_ONLY_EXPORTED = ("round", "position")
_SCORE = [column.name for column in COLUMNS].index("score")
_KINDS = {"": "human", "human": "human", "labeler": "human", "judge": "judge", "model": "judge", "llm": "judge"}


def read_scores(source: Source) -> ScoreFile:
    table = Table(source, COLUMNS, LAYOUTS)
    unreadable: dict[str, str] = {}
    parsers = _parsers(table, unreadable)
    scores: dict[tuple[object, ...], ScoreRow] = {}
    first_by_rater: dict[str, ScoreRow] = {}
    of_both_kinds: set[str] = set()
    empty = repeated = 0
    with _collector_paused():
        for line, row_cells in table.rows:
            if not (row_cells[_SCORE] or "").strip():
                empty += 1
                continue
            try:
                row = ScoreRow._make((line, *map(call, parsers, row_cells)))
            except BadCell:
                table.parse(line, row_cells, parsers)
                continue
            if row.rater in source.judges:
                row = row._replace(kind="judge")
            first = first_by_rater.setdefault(row.rater, row)
            if first.kind != row.kind and row.rater not in of_both_kinds:
                of_both_kinds.add(row.rater)
                message = f"{quoted(row.rater)} is a {row.kind} here and a {first.kind} on line {first.line}."
                table.complain(line, "kind", message, "Give each rater one kind, or use two names.")
            earlier = scores.setdefault(row[1:8], row)
            if earlier is row:
                continue
            repeated += 1
            if earlier.score != row.score:
                table.complain(
                    line,
                    "score",
                    f"{quoted(row.rater)} gives {_shown(row.score)} here and {_shown(earlier.score)} "
                    f"on line {earlier.line}, both for instance {quoted(row.instance)}.",
                    "Keep one, or tell them apart with a system, skill or run column.",
                )
    if first_by_rater and (absent := [name for name in source.judges if name not in first_by_rater]):
        message = f"No rater is called {listing(absent)} (--as-judge)."
        table.complain(None, "rater", message, f"The file has {listing(list(first_by_rater))}.")
    table.absorbed.update(_ONLY_EXPORTED)
    notes = table.finish(len(scores), "scores")
    notes += [f"{source.name}: some cells of '{name}' count as empty. {why}" for name, why in unreadable.items()]
    ids = {row.instance for row in scores.values()}
    if twins := sorted(key for key in ids if key.endswith(".0") and key[:-2] in ids):
        notes.append(
            f"{source.name}: these ids also appear without '.0', and count as other instances: {listing(twins)}."
        )
    for what, names in (("raters", set(first_by_rater)), ("systems", {row.system for row in scores.values()})):
        if alike := _lookalikes(names):
            notes.append(f"{source.name}: these look alike, but count as different {what}: {listing(alike)}.")
    if empty:
        notes.append(f"{source.name}: rows with an empty score, which is no score and not N/A: {empty:,}.")
    if repeated:
        notes.append(f"{source.name}: rows that repeat an earlier score and count once: {repeated:,}.")
    return ScoreFile(list(scores.values()), notes)


def _parsers(table: Table, unreadable: dict[str, str]) -> list[Parser]:
    """One for each column. Cells repeat, so remembering them saves both time and memory."""
    spellings = {fold(name): name for name in flask_skills()}

    def skill(cell: str | None) -> str:
        name = cells.name(cell)
        return spellings.setdefault(fold(normalize("NFKC", name)).removesuffix(".") or name, name)

    def lenient(name: str, parser: Parser) -> Parser:
        """Other tools use these headings for other things, which must not keep their scores out."""

        def parse(cell: str | None) -> Any:
            try:
                return parser(cell)
            except BadCell as bad:
                unreadable.setdefault(name, " ".join(bad.args))
                return parser(None)

        return parse

    naming: list[Parser] = [table.required_name, table.name, skill, cells.name, table.required_name, _kind, _run]
    rest: list[Parser] = [cells.score, cells.domains, cells.difficulty, cells.text, _seconds, _simulated]
    rest += [lenient("time", _time), lenient("words", _words), lenient("task", cells.name)]
    rest += [lenient("subsets", cells.names), lenient("ability", cells.name), lenient("scale", _scale)]
    return [*map(cache, naming), *map(lru_cache(10_000), rest)]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and searching a million of them for some doubles the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _lookalikes(names: set[str]) -> list[str]:
    plain = {name: fold(normalize("NFKC", name)) for name in names}
    uses = Counter(plain.values())
    return sorted((name for name in names if uses[plain[name]] > 1), key=lambda name: (plain[name], name))


def _shown(score: float | None) -> str:
    return "N/A" if score is None else f"{score:.15g}"


def _kind(cell: str | None) -> str:
    if kind := _KINDS.get(fold(cells.name(cell))):
        return kind
    raise BadCell(f"{quoted(cell or '')} is not a kind of rater.", "Write human or judge.")


def _run(cell: str | None) -> int:
    cure = "Number a judge's repeats 1, 2, 3."
    run = cells.number(cells.name(cell) or "1", cure)
    if not run.is_integer() or not 0 <= run <= 32_767:
        raise BadCell(f"{quoted(cell or '')} is not the number of a run.", cure)
    return int(run)


def _seconds(cell: str | None) -> float | None:
    written = cells.name(cell)
    if not written or fold(written) == "nan" or cells.is_not_applicable(written):
        return None
    if (seconds := cells.number(written)) < 0:
        raise BadCell(f"{quoted(written)} is negative.", "Write the seconds spent, or leave it empty.")
    return seconds


def _time(cell: str | None) -> float | None:
    if not (written := cells.name(cell)):
        return None
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        raise BadCell(f"{quoted(written)} is not a date and time.", "Write it as 2024-05-17T14:30:00Z.") from None
    # Other tools write the calendar's ends for "never", and a change of time zone would fall off them.
    if moment.year in (MINYEAR, MAXYEAR):
        raise BadCell(f"{quoted(written)} is not a time at which a score was given.", "Correct the year.")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _words(cell: str | None) -> float | None:
    written, cure = cells.name(cell), "Write the response's length in words."
    if written and cells.number(written, cure) < 0:
        raise BadCell(f"{quoted(written)} is negative.", cure)
    return cells.number(written) if written else None


def written_scale(scale: range | None) -> str:
    """Not 1-5, which a spreadsheet turns into a date."""
    return f"{scale[0]} to {scale[-1]}" if scale else ""


def _scale(cell: str | None) -> range | None:
    if not (written := cells.name(cell)):
        return None
    ends = re.fullmatch(r"(-?[0-9]{1,3}) *(?:to|-|\.\.) *(-?[0-9]{1,3})", written)
    if not ends or int(ends[1]) >= int(ends[2]):
        raise BadCell(f"{quoted(written)} is not a scale.", "Write it as 1 to 5.")
    return range(int(ends[1]), int(ends[2]) + 1)


def _simulated(cell: str | None) -> bool:
    return bool(cells.truth(cell))
