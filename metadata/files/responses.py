"""The responses table."""

from dataclasses import dataclass
from typing import NamedTuple

from metadata.files import cells
from metadata.files.columns import OTHER_IDS, Column, quoted
from metadata.files.json_rows import NotANumber
from metadata.files.layouts.canary import CanaryColumn
from metadata.files.layouts.chat import chat_responses
from metadata.files.layouts.harness import harness_samples
from metadata.files.layouts.label_studio import label_studio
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
    Column("instance", ("question_id", "instance_id", "idx", "id", *OTHER_IDS), required=True),
    # In FLASK's review files `text` is the instruction.
    Column(
        "text",
        ("response", "output", "completion", "generation", "model_output", "model_response", "prediction", "reply"),
        required=True,
        outranked_by=("target_txt",),
    ),
    Column("system", ("system_name",)),
)
LAYOUTS = (label_studio, harness_samples, chat_responses)


def read_responses(source: Source, system: str = "") -> ResponseFile:
    """The system is the one given, else the row's own, else the file's name."""
    table = Table(source, COLUMNS, (CanaryColumn(), *LAYOUTS))
    stem = source.stem

    def system_of(cell: str | None) -> str:
        return table.required_name(system or (cell if "system" in table.found else stem))

    parsers = [table.required_name, _response_text, system_of]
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
                    "Keep one, or tell them apart with a system column (--map system=HEADING).",
                )
    return ResponseFile(source.name, list(rows.values()), table.finish(len(rows), "responses"))


def _response_text(cell: str | None) -> str:
    if cell is None or isinstance(cell, NotANumber):
        raise cells.BadCell("It is missing.", 'Remove the row, or write "" if the system answered with nothing.')
    return cells.text(cell)
