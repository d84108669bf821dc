"""Rows of JSON Lines, and of a JSON array of objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

from metadata.files.columns import Reading, Rows, quoted

_SPACE = re.compile(r"[\s\ufeff]*")
_WRAPPER = re.compile(r'\{\s*"(?:data|rows|records|items|instances|responses|scores)"\s*:\s*(?=\[\s*\{)')


class Nested(str):
    """A JSON list or object in a cell, as its JSON text: the form that it has in CSV."""


class NotANumber(str):
    """A bare NaN or Infinity, which Python writes where JSON has no such thing."""


class _RepeatedKey(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise _RepeatedKey(key)
    return record


# Numbers stay as written: an id of 1.10 is not 1.1.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=NotANumber, object_pairs_hook=_object, strict=False
)


def looks_like_json(text: str) -> bool:
    """A comment or a Markdown fence may come first; it is then refused as JSON, which names the true cause."""
    return bool(re.match(r'\s*(?:(?://|#|```).*\s*){0,5}+(?:\{|\[\s*(?:[{\[\]"0-9]|$))', text))


def json_rows(text: str, reading: Reading) -> Rows:
    places_by_keys: dict[tuple[str, ...], list[int | None]] = {}
    for line, record in _values(text if "\n" in text else text.replace("\r", "\n"), reading):
        if not isinstance(record, dict):
            reading.complain(line, "", "This row is not a JSON object.", 'Write each row as {"column": value}.')
            continue
        keys, values = tuple(record), list(record.values())
        if all(value is None or value == "" for value in values):
            continue
        if keys not in places_by_keys:
            places_by_keys[keys] = reading.locate(keys, line)
        yield line, [None if place is None else _cell(values[place]) for place in places_by_keys[keys]]
    if places_by_keys:
        reading.require_columns(None)


def _cell(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    written = json.dumps(value, ensure_ascii=False)
    return written if isinstance(value, bool) else Nested(written)


def _values(text: str, reading: Reading) -> Iterator[tuple[int, Any]]:
    """Each top-level value, or each item of the one array, with the line on which it starts."""

    def skip_space(start: int) -> int:
        match = _SPACE.match(text, start)
        return match.end() if match else start

    at = skip_space(0)
    wrapper = _WRAPPER.match(text, at)
    at = wrapper.end() if wrapper else at
    in_array = text.startswith("[", at)
    at += in_array
    line, counted = 1, 0
    while (at := skip_space(at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if in_array and text[at] == "]":
            if text[at + 1 :].strip() != ("}" if wrapper else ""):
                reading.complain(line, "", "There is more after the list of rows.", "Keep only the list.")
            return
        line_end = at if in_array else text.find("\n", at) + 1 or len(text)
        # A line that is plainly one row is read alone, so that a fault in it cannot swallow the next.
        alone = not in_array and text.startswith("{", line_end)
        try:
            value, end = _DECODER.raw_decode(text[at:line_end]) if alone else _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            _complain(reading, error, line, alone)
            at = -1 if in_array else text.find("\n{", at)
            if at < 0:
                return
            continue
        yield line, value
        at = skip_space(at + end if alone else end)
        at += text.startswith(",", at)
    if in_array:
        reading.complain(line, "", "The list of rows is never closed.", "The file may be cut short: fetch it again.")


def _complain(reading: Reading, error: Exception, line: int, alone: bool) -> None:
    if isinstance(error, json.JSONDecodeError):
        fault = f"{error.msg.removesuffix(' at')} at character {error.colno}"
        cure = "Check its quotes, commas and brackets."
        reading.complain(line if alone else error.lineno, "", f"This is not valid JSON: {fault}.", cure)
    elif isinstance(error, _RepeatedKey):
        reading.complain(line, "", f"The key {quoted(error.args[0])} has two values.", "Keep one.")
    else:
        reading.complain(line, "", "This row is nested too deeply.", "Keep only the columns of the table.")
