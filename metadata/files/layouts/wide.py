"""Several scores in one row: a column for each rater, for each skill, or for each place (skill1, rating1)."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from metadata.files import cells
from metadata.files.cells import BadCell
from metadata.files.columns import Reading, Record, Records, derived, fold, listing
from metadata.files.skills import SkillNames
from metadata.files.source import WIDE
from metadata.vocabulary import flask_skills

_NUMBERED = re.compile(r"(skill|criterion|rating|score)([0-9]{1,3})")
_SUMMARIES = {"mean", "average", "avg", "median", "total", "grandtotal", "sum", "sd", "std", "stdev", "variance"}
# Numbers that stand beside scores without being any.
_NO_SCORES = {
    *(*_SUMMARIES, "min", "max", "range"),
    *("majority", "consensus", "diff", "difference", "count", "n", "index", "row", "#", "no", "no.", "id", "idx"),
    *("length", "tokens", "round", "position", "year", "date", "timestamp", "batch", "level0"),
}


def numbered_skills(records: Records, reading: Reading) -> Records:
    skills: dict[str, str] = {}
    scores: dict[str, str] = {}
    for heading in reading.headings:
        if found := _NUMBERED.fullmatch(fold(heading)):
            if found[1] in ("skill", "criterion"):
                skills[found[2]] = heading
            else:
                scores[heading] = found[2]
    if not skills or not scores or _has_score_column(reading):
        return records
    reading.layout = reading.layout or "scores on numbered skills"
    reading.absorbed.update(skills.values(), scores)
    return _by_place(records, {heading: skills.get(number, "") for heading, number in scores.items()}, reading)


def _by_place(records: Records, skill_of: dict[str, str], reading: Reading) -> Records:
    for line, headings, row in records:
        fields = dict(zip(headings, row, strict=True))
        named = {heading: fields.get(skill) for heading, skill in skill_of.items()}
        for heading, skill in named.items():
            if (fields.get(heading) or "").strip() and not (skill or "").strip():
                reading.complain(line, heading, "No skill is named for this score.", "Fill in the skill of its number.")
        yield from _spread((line, headings, row), {h: s for h, s in named.items() if s}, "skill", reading)


def wide_scores(records: Records, reading: Reading) -> Records:
    wide = reading.source.wide
    if wide and wide not in WIDE:
        raise reading.source.refusal(f"A wide table has a column for each of its {' or '.join(WIDE)}.")
    spread_already = any(re.fullmatch("(score|rating)[0-9]*", fold(heading)) for heading in reading.absorbed)
    if spread_already or (not wide and _has_score_column(reading)):
        return records
    rows = list(records)
    places = reading.match([*reading.headings])
    chosen = _named_by_mapping(reading)
    headings = chosen or _score_like(rows, reading, places)
    names_a_skill = any(map(SkillNames(flask_skills()).find, headings))
    has_rater = bool(places["rater"]) or reading.given("rater") is not None
    # One stray column of numbers is more likely the score under another name.
    if not wide and ((bool(places["skill"]) and has_rater) or (len(headings) < 2 and not names_a_skill)):
        return iter(rows)
    by_skill = wide == "skills" or (not wide and not places["skill"] and (has_rater or names_a_skill))
    if not by_skill and has_rater:
        cure = "Read it as a column for each skill (--wide skills), or leave the rater column out (--map rater=)."
        raise reading.source.refusal("The table names its raters already.", cure)
    if not headings:
        cure = "Name the columns that hold them (--map score=A,B,C)."
        raise reading.source.refusal("No column of scores was found.", cure, reading.header_line)
    column = "skill" if by_skill else "rater"
    reading.layout = reading.layout or f"a table with a column for each {column}"
    reading.absorbed.update(headings)
    if not chosen:
        reading.note(
            f"these columns were taken for {column}s: {listing(headings, 30)}. You can name others (--map score=A,B)."
        )
    while rows and _is_summary(rows[-1], reading):
        reading.note(f"line {rows.pop()[0]} sums up the others, and was left out.")
    names = {heading: heading.strip() for heading in headings}
    return (record for row in rows for record in _spread(row, names, column, reading))


def _spread(record: Record, names: dict[str, str], column: str, reading: Reading) -> Records:
    """One record for each score. `names` has the rater or skill of each heading that holds one."""
    line, headings, row = record
    scored = [(heading, cell) for heading, cell in zip(headings, row, strict=True) if heading in names]
    if len({fold(heading) for heading, _ in scored}) < len(scored):
        raise reading.source.refusal("Two columns of scores have one name.", "Rename one.", reading.header_line or line)
    if column == "skill":
        row = _sharing_seconds(headings, row, sum(bool(cell and cell.strip()) for _, cell in scored))
    # Blanked, so that a rater called "model" is not taken for the system as well.
    headings = (*("" if heading in names else heading for heading in headings), *derived(column, "score"))
    for heading, cell in scored:
        try:
            if cell and cell.strip():
                cells.score(cell)
                yield line, headings, [*row, names[heading], cell]
        except BadCell as bad:
            reading.complain(line, heading, *bad.args)


def _is_summary(record: Record, reading: Reading) -> bool:
    _, headings, row = record
    return any(fold(row[place] or "").removesuffix(":") in _SUMMARIES for place in reading.match(headings)["instance"])


def _sharing_seconds(headings: Sequence[str], row: list[str | None], scores: int) -> list[str | None]:
    """A row's time went into all of its scores together."""
    row = row.copy()
    for place, heading in enumerate(headings):
        if scores and fold(heading) in ("seconds", *derived("seconds")):
            with suppress(BadCell):
                row[place] = str(round(cells.number(row[place] or "") / scores, 3))
    return row


def _has_score_column(reading: Reading) -> bool:
    if reading.column("score").mapped_to:
        return len(_named_by_mapping(reading)) < 2
    return bool(reading.match([*reading.headings])["score"])


def _named_by_mapping(reading: Reading) -> list[str]:
    if not (mapped := reading.column("score").mapped_to):
        return []
    known = {fold(heading): heading for heading in reading.headings}
    names = [mapped] if fold(mapped) in known else mapped.split(",")
    if unknown := [name for name in names if fold(name) not in known]:
        raise reading.source.refusal(
            f"There is no such column as {listing(unknown)}.", f"It has {listing([*reading.headings])}."
        )
    return [known[fold(name)] for name in names]


def _score_like(rows: Sequence[Record], reading: Reading, places: dict[str, list[int]]) -> list[str]:
    """The columns that are none of ours, and hold scores at least as often as anything else."""
    ours = {place for name, found in places.items() if name != "score" for place in found}
    others = [
        heading
        for place, heading in enumerate(reading.headings)
        if place not in ours and heading not in reading.absorbed and fold(heading) not in _NO_SCORES
    ]
    wanted, is_score = set(others), cache(_is_score)
    votes = Counter(
        (heading, is_score(cell))
        for _, headings, row in rows
        for heading, cell in zip(headings, row, strict=True)
        if heading in wanted and cell and cell.strip()
    )
    return [heading for heading in others if votes[heading, True] >= max(votes[heading, False], 1)]


def _is_score(cell: str) -> bool:
    try:
        cells.score(cell)
    except BadCell:
        return isinstance(cell, cells.NoValue)
    return True
