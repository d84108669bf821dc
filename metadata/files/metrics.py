"""Scores of a check or metric: results for whole responses, on a scale that is not the rubric's."""

from typing import Final, Literal

from metadata.files import cells
from metadata.files.cells import BadCell
from metadata.files.columns import quoted

Own = Literal["own"]
OWN: Final = "own"  # In the `scale` column.


class Verdict(float):
    """A 1 or a 0 that was written as a word."""


_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "true"), Verdict(1)),
    **dict.fromkeys(("fail", "failed", "false"), Verdict(0)),
}


def score_or_verdict(cell: str | None) -> float | None:
    verdict = _VERDICTS.get((cell or "").strip().casefold())
    return cells.score(cell) if verdict is None else verdict


def chance(cell: str | None) -> float | None:
    written, cure = cells.name(cell), "Write the chance of passing by guessing, from 0 to 1."
    if written and not 0 <= cells.number(written, cure) <= 1:
        raise BadCell(f"{quoted(written)} is not a chance.", cure)
    return cells.number(written) if written else None
