"""Keeps spreadsheets from running a cell as a formula, reversibly."""

import re

# Apostrophes already in front are matched too, so that one more can always be added and taken off again.
_RISKY = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?")


def guard(cell: str) -> str:
    return "'" + cell if _RISKY.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guard(cell[1:]) == cell else cell
