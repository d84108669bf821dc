"""How a model's fields are described to the archive, and their values as JSON and back."""

import base64
import math
import zlib
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Field, Model, QuerySet

from annotation.models import Study
from metadata.lib.errors import Refused
from metadata.lib.names import check_name

Row = dict[str, Any]
# Turns a row's id in the database into its line in the archive, or back.
Translate = Callable[[type[Model], Any], int]


@dataclass(frozen=True)
class TableSpec:
    name: str
    model: type[Model]
    within: str | Callable[[Study], QuerySet[Any]]  # The lookup that leads to the study, or else the rows.
    travels: str  # Names of fields. A foreign key is written as a line number of an earlier table.
    _: KW_ONLY
    renamed: Mapping[str, str] = field(default_factory=dict)  # The model's names for fields, by the archive's.
    stays: Mapping[str, str] = field(default_factory=dict)  # Names of fields, and why they are left out.
    shapes: Mapping[str, Any] = field(default_factory=dict)  # For every JSON field, and others: see values.fits.
    inner_ids: Mapping[str, Callable[[Any, Translate], Any]] = field(default_factory=dict)  # JSON that holds ids.
    private: str = ""  # Texts in which an endpoint's address may stand.
    at_rest: Callable[[Row], Row] = dict  # Applied on the way out and again on the way in.
    on_arrival: Row = field(default_factory=dict)  # Values for fields that stay.
    when_missing: Mapping[str, Callable[[Row], Any]] = field(default_factory=dict)  # From the fields before it.
    is_single: bool = False
    # For rows that studies share. One with this identity is used if it is there, and must then be the same.
    identity: str = ""
    may_differ: str = ""
    adds_to: str = ""  # A dictionary that gains the keys that it lacks. Only those in both must be the same.

    @cached_property
    def fields(self) -> dict[str, "Field[Any, Any]"]:
        own = {each.name: each for each in self.model._meta.concrete_fields}
        return {name: own[self.renamed.get(name, name)] for name in self.travels.split()}

    @property
    def member(self) -> str:
        return f"tables/{self.name}.jsonl"

    def rows_of(self, study: Study) -> QuerySet[Any]:
        if callable(self.within):
            return self.within(study)
        # A study that is arriving is still hidden, and so may be its dataset and rubric.
        manager = self.model._base_manager if self.is_single else self.model._default_manager
        return manager.filter(**{self.within: study.pk})


def ids_of(model: type[Model]) -> Callable[[list[int], Translate], list[int]]:
    return lambda ids, translate: [translate(model, each) for each in ids]


DEEPEST = 30
LARGEST_FROZEN_FILE = 1 << 30
# PostgreSQL's, so that both databases take the same archives.
_BITS = {"SmallIntegerField": 15, "BigIntegerField": 63, "IntegerField": 31}


class BadValue(Exception):
    pass


def as_json(value: object) -> str:
    """For what the JSON encoder does not know."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    raise TypeError(f"An archive cannot hold a {type(value).__name__}.")


def fits(value: Any, shape: Any) -> bool:
    """A shape is a type, None, a tuple of choices, `[shape]`, `{str: shape}`, `{key: shape}` or a predicate."""
    if shape is None or isinstance(shape, type):
        return type(value) is (shape or type(None))
    if isinstance(shape, tuple):
        return any(fits(value, choice) for choice in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(each, shape[0]) for each in value)
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            return False
        if str in shape:
            return all(fits(each, shape[str]) for each in value.values())
        return all(key in value and fits(value[key], inner) for key, inner in shape.items())
    return bool(shape(value))


def is_name(text: str) -> bool:
    try:
        return bool(check_name(text, "study"))
    except Refused:
        return False


def reader(field: "models.Field[Any, Any]", shape: Any = None) -> Callable[[Any], Any]:
    parse = _parser(field)
    allowed = {value for value, _ in field.flatchoices} | ({""} if field.blank else set()) if field.choices else None

    def read(value: Any) -> Any:
        if value is None:
            _require(field.null, "It cannot be empty.")
            return None
        value = parse(value)
        _require(allowed is None or value in allowed, "It is none of the values that this field takes.")
        _require(shape is None or fits(value, shape), "It is not of the form that this field takes.")
        return value

    return read


def _parser(field: "models.Field[Any, Any]") -> Callable[[Any], Any]:
    kind = field.get_internal_type()
    if field.is_relation:
        return lambda value: _whole(value, 1, 2**63)
    if bits := _BITS.get(kind.removeprefix("Positive")):
        lowest = 0 if kind.startswith("Positive") else -(2**bits)
        return lambda value: _whole(value, lowest, 2**bits - 1)
    if kind in ("CharField", "TextField"):
        return lambda value: _text(value, field.max_length)
    return _PARSERS[kind]


def _require(holds: object, message: str) -> None:
    if not holds:
        raise BadValue(message)


def _whole(value: Any, lowest: int, highest: int) -> int:
    if type(value) is not int or not lowest <= value <= highest:
        raise BadValue(f"It must be a whole number from {lowest:,} to {highest:,}.")
    return value


def _number(value: Any) -> float:
    _require(type(value) in (int, float) and abs(value) < 1e308, "It must be a finite number.")
    return float(value)


def _truth(value: Any) -> bool:
    _require(type(value) is bool, "It must be true or false.")
    return bool(value)


def _text(value: Any, longest: int | None = None) -> str:
    _require(isinstance(value, str), "It must be text.")
    if longest and len(value) > longest:
        raise BadValue(f"It is longer than {longest} characters.")
    _require("\0" not in value, "It holds a NUL character.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise BadValue("It holds half of a Unicode character.") from None
    return str(value)


def _time(value: Any) -> datetime:
    try:
        time = datetime.fromisoformat(_text(value))
        _require(time.tzinfo, "It must name its time zone.")
        return time.astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadValue("It must be a time in ISO 8601.") from None


def _date(value: Any) -> date:
    try:
        return date.fromisoformat(_text(value))
    except ValueError:
        raise BadValue("It must be a date in ISO 8601.") from None


def _json(value: Any, depth: int = 0) -> Any:
    _require(depth < DEEPEST, "It is nested too deeply.")
    if isinstance(value, str):
        _text(value)
    elif isinstance(value, float):
        _require(math.isfinite(value), "It must be a finite number.")
    elif isinstance(value, list | dict):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _json(inner, depth + 1)
    return value


def _packed(value: Any) -> bytes:
    try:
        rest = packed = base64.b64decode(_text(value), validate=True)
        unpacker, size = zlib.decompressobj(), 0
        while not unpacker.eof and (piece := unpacker.decompress(rest, 1 << 22)):
            rest, size = unpacker.unconsumed_tail, size + len(piece)
            _require(size <= LARGEST_FROZEN_FILE, f"It unpacks to more than {LARGEST_FROZEN_FILE:,} bytes.")
    except (ValueError, zlib.error):
        raise BadValue("It must be a file, packed with zlib and written in Base64.") from None
    _require(unpacker.eof, "It is cut short.")
    return packed


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "FloatField": _number,
    "BooleanField": _truth,
    "DateTimeField": _time,
    "DateField": _date,
    "JSONField": _json,
    "BinaryField": _packed,
}
