"""A whole table in one JSON object, in the forms that pandas writes."""

from typing import Any

_ROW_LISTS = ("data", "rows", "records", "items", "instances", "responses", "scores")


def rows_within(value: dict[str, Any]) -> list[Any] | None:
    """The rows of a file's only object, or None if that object is itself a row."""
    names, data = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(data, list) and all(isinstance(name, str) for name in names):
        fits = all(isinstance(row, list) and len(row) == len(names) for row in data)
        return [dict(zip(names, row, strict=True)) for row in data] if fits and len({*names}) == len(names) else None
    lists = [rows for key in _ROW_LISTS if isinstance(rows := value.get(key), list) and rows]
    if len(lists) == 1 and isinstance(lists[0][0], dict) and not value.keys() & {"id", "instance"}:
        return lists[0]
    parts = list(value.values())
    if parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for key in value):
            return parts
        labels = dict.fromkeys(label for part in parts for label in part)
        if all(len(part) == len(labels) for part in parts):
            return [{name: part[label] for name, part in value.items()} for label in labels]
    if len(parts) > 1 and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return None
