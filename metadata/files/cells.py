"""What a cell means: a text, a name, a number, a list, a difficulty."""

import ast
import json
import math
import re
import warnings

from metadata.files.columns import fold, quoted
from metadata.files.json_rows import Nested, NotANumber
from metadata.vocabulary import DIFFICULTIES, DOMAINS

# PostgreSQL cannot index a much longer value.
MOST_NAME_BYTES = 2000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
# Thousands are plain to see when another mark stands for the decimals.
_GROUPED = re.compile(r"[+-]?[0-9]{1,3}(?P<mark>[., \xa0\u202f])[0-9]{3}(?:(?P=mark)[0-9]{3})*(?!(?P=mark))[.,][0-9]+")
_UNKNOWN = {"", "-1", "-1.0", "unknown", "n/a", "na", "nan", "none", "null", "-"}
_TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_DOMAINS = {fold(domain): domain for domain in DOMAINS}
_DIFFICULTIES = {
    spelling: level
    for level, title in DIFFICULTIES.items()
    for short in [fold(title).removesuffix("knowledge")]
    for spelling in (short, short + "knowledge", fold(title.split()[0]))
}


class BadCell(ValueError):
    """Raised with what is wrong and its cure."""


def text(cell: str | None) -> str:
    """The cell exactly as written."""
    if cell is None or isinstance(cell, NotANumber):
        return ""
    if isinstance(cell, Nested):
        raise BadCell(f"{quoted(cell)} is a list or an object, not text.", "Give it as one string.")
    if found := _UNSTORABLE.search(cell):
        kind = "a NUL character" if found[0] == "\0" else "half of a surrogate pair"
        raise BadCell(
            f"Character {found.start() + 1} is {kind} (\\u{ord(found[0]):04x}), which cannot be stored.", "Remove it."
        )
    return cell


def required_text(cell: str | None) -> str:
    if not (value := text(cell)).strip():
        raise BadCell("It is missing or empty.", "Fill it in, or remove the row.")
    return value


def name(cell: str | None) -> str:
    """An id or a name: as written, without the space around it."""
    value = text(cell).strip()
    if len(value.encode()) > MOST_NAME_BYTES:
        raise BadCell(f"{quoted(value)} is longer than {MOST_NAME_BYTES:,} bytes.", "Is this the right column?")
    return value


def required_name(cell: str | None) -> str:
    return required_text(name(cell))


def number(cell: str, cure: str = "Write a number.") -> float:
    written = cell.strip().replace("\u2212", "-")
    if grouped := _GROUPED.fullmatch(written):
        written = written.replace(grouped["mark"], "")
    if _THOUSANDS.fullmatch(written):
        raise BadCell(f"The comma in {quoted(cell)} may mark decimals or thousands.", "Use a point, or no mark.")
    if not _NUMBER.fullmatch(written) or not math.isfinite(value := float(written.replace(",", "."))):
        raise BadCell(f"{quoted(cell)} is not a finite number.", cure)
    return value


def truth(cell: str | None) -> bool | None:
    written = name(cell)
    if written and written.casefold() not in _TRUTHS:
        raise BadCell(f"{quoted(written)} is neither true nor false.", "Write true or false.")
    return _TRUTHS.get(written.casefold())


def names(cell: str | None) -> tuple[str, ...]:
    """A list written as JSON, as Python prints it, or with separators."""
    written = (cell if isinstance(cell, Nested) else text(cell)).strip()
    if written.startswith("[") or written.startswith(("('", '("')):
        items = _bracketed(written)
    else:
        items = re.split(r"[;|\n]" if re.search(r"[;|\n]", written) else ",", written)
    if written.startswith("{"):
        raise BadCell(f"{quoted(written)} is not a list of names.", 'Write it as ["a", "b"] or a; b.')
    return tuple(dict.fromkeys(filter(None, map(name, items))))


def _bracketed(written: str) -> list[str]:
    if not re.search(r"""['"{]""", written) and written.endswith("]"):
        return written[1:-1].split(",")
    for read in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                # numpy prints a list without commas, which Python would read as one joined string.
                items = read(written if read is json.loads else re.sub(r"'\s+'", "', '", written))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(items, list | tuple) and all(isinstance(item, str | int | None) for item in items):
            return [str(item) for item in items if item is not None]
    raise BadCell(f"{quoted(written)} is not a list of names.", 'Write it as ["a", "b"] or a; b.')


def domains(cell: str | None) -> tuple[str, ...]:
    """The ten FLASK domains get their usual spelling; any other is kept as written."""
    known = (domain for domain in names(cell) if domain.casefold() not in _UNKNOWN)
    return tuple(dict.fromkeys(_DOMAINS.get(fold(domain), domain) for domain in known))


def difficulty(cell: str | None) -> int | None:
    written = name(cell)
    if written.casefold() in _UNKNOWN:
        return None
    if match := re.fullmatch(r"(?:level ?)?([1-5])(?:[.,]0+)?(?:e\+?0+)?", written, re.IGNORECASE):
        return int(match[1])
    if level := _DIFFICULTIES.get(fold(written)):
        return level
    raise BadCell(f"{quoted(written)} is not a difficulty.", f"Write 1 to 5, or a name such as '{DIFFICULTIES[3]}'.")
