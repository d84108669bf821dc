"""The responses table."""

from dataclasses import dataclass
from typing import NamedTuple

from metadata.files import cells
from metadata.files.columns import Column, quoted
from metadata.files.json_rows import NotANumber
from metadata.files.source import Source
from metadata.files.table import Table


class ResponseRow(NamedTuple):
    line: int
    instance: str
    text: str
    system: str


@dataclass(frozen=True)
class ResponseFile:
    name: str
    rows: list[ResponseRow]
    notes: list[str]


COLUMNS = (
    Column("instance", ("question_id", "instance_id", "idx", "id"), required=True),
    # In FLASK's review files `text` is the instruction.
    Column("text", ("response", "output", "completion"), required=True, outranked_by=("target_txt",)),
    Column("system"),
)


def read_responses(source: Source, system: str = "") -> ResponseFile:
    """The system is the one given, else the row's own, else the file's name."""
    table = Table(source, COLUMNS)
    stem = source.stem

    def system_of(cell: str | None) -> str:
        return cells.required_name(system or (cell if "system" in table.found else stem))

    parsers = [cells.required_name, _response_text, system_of]
    rows: dict[tuple[str, str], ResponseRow] = {}
    # Every row is seen first, because in JSON the system column may appear on any of them.
    for line, row_cells in list(table.rows):
        if values := table.parse(line, row_cells, parsers):
            row = ResponseRow(line, *values)
            earlier = rows.setdefault((row.instance, row.system), row)
            if earlier.text != row.text:
                table.complain(
                    line,
                    "text",
                    f"{quoted(row.system)} has another response to {quoted(row.instance)} on line {earlier.line}.",
                    "Keep one, or tell them apart with a system column.",
                )
    return ResponseFile(source.name, list(rows.values()), table.finish(len(rows), "responses"))


def _response_text(cell: str | None) -> str:
    if cell is None or isinstance(cell, NotANumber):
        raise cells.BadCell("It is missing.", 'Remove the row, or write "" if the system answered with nothing.')
    return cells.text(cell)
