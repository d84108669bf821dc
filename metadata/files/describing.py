"""What the reader makes of a file, for a preview."""

from contextlib import suppress
from dataclasses import dataclass, field

from metadata.files import instances, responses, scores
from metadata.files.source import Source
from metadata.files.table import Table
from metadata.support.errors import Refused

COLUMNS = {"instances": instances.COLUMNS, "responses": responses.COLUMNS, "scores": scores.COLUMNS}


@dataclass
class Description:
    format: str = ""  # "CSV", "TSV", "JSON", "JSON Lines" or "xlsx"; empty if the file could not be opened.
    encoding: str = ""
    layout: str = ""  # In words, unless the table is a plain one: "a Label Studio export".
    sheets: list[str] = field(default_factory=list)
    sheet: str = ""
    headings: dict[str, str] = field(default_factory=dict)  # Each of the file's columns to ours; "" if left out.
    ours: list[str] = field(default_factory=list)
    required: list[str] = field(default_factory=list)


def describe(source: Source, kind: str) -> Description:
    """`kind` is instances, responses or scores. Never refuses: it tells as much as could be made out."""
    columns = COLUMNS[kind]
    found = Description(ours=[c.name for c in columns], required=[c.name for c in columns if c.required])
    with suppress(Refused):
        table = Table(source, columns)
        with suppress(Refused):
            next(table.rows, None)
        found.headings = dict.fromkeys(table.unread, "") | table.taken
    return found
