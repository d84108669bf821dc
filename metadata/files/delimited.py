"""Rows of CSV and TSV."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from metadata.files.columns import Reading, Rows, fold, listing
from metadata.files.formulas import unguard
from metadata.files.source import MOST_BYTES

SEPARATORS = ",\t;|"
MOST_TITLE_LINES = 30

csv.field_size_limit(MOST_BYTES)


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]


def delimited_rows(text: str, reading: Reading) -> Rows:
    # Line ends that were all converted, those inside cells too, are converted back.
    if "\r" in text and text.count("\n") in (0, text.count("\r\n")):
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    lines = io.StringIO(text, newline="")
    top = list(islice(lines, MOST_TITLE_LINES))
    header = max(_possible_headers(top), key=lambda candidate: _likeness(candidate, reading), default=None)
    if header is None:
        reading.complain(1, "", "No column names were found.", "Put them on the first line.")
        return
    places = reading.locate(header.cells, header.line)
    reading.require_columns(header.line)
    if any(line.strip(SEPARATORS + " \r\n") for line in top[: header.line - 1]):
        reading.notes.append(f"{reading.file}: the column names are on line {header.line}; lines above were left out.")

    lines.seek(sum(map(len, top[: header.line])))
    spaced = top[header.line - 1].count(header.separator + " ") >= max(len(header.cells) - 1, 1)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=spaced, strict=True)
    width = max(place for place, name in enumerate(header.cells) if name.strip()) + 1
    indexes = [width if place is None else place for place in places]
    # Given one index, itemgetter would return a cell and not a row.
    pick = itemgetter(*indexes) if len(indexes) > 1 else itemgetter(slice(indexes[0], indexes[0] + 1))
    guarded = "'" in text
    short_lines = []
    next_line = header.line + 1
    while True:
        try:
            for cells in reader:
                line, next_line = next_line, header.line + reader.line_num + 1
                if not "".join(cells).strip() or cells == header.cells:
                    continue
                if len(cells) > width and "".join(cells[width:]).strip():
                    reading.complain(
                        line,
                        "",
                        f"The row has {len(cells)} cells, but there are {width} column names.",
                        f"Put double quotes around any text that holds {header.separator!r}.",
                    )
                    continue
                if guarded:
                    cells = [unguard(cell) if cell[:1] == "'" else cell for cell in cells]
                padded: list[str | None] = [*cells[:width], None]
                if len(cells) < width:
                    padded += [None] * width
                    short_lines.append(str(line))
                yield line, pick(padded)
            if short_lines:
                reading.notes.append(f"{reading.file}: lines with fewer cells than columns: {listing(short_lines)}.")
            return
        except csv.Error:
            reading.complain(
                next_line,
                "",
                "A quoted cell does not end where it should.",
                'Close the quote, and write a quote inside a cell twice ("").',
            )
            next_line = header.line + reader.line_num + 1


def _possible_headers(lines: list[str]) -> Iterator[_Header]:
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
                if line.strip(SEPARATORS + " \r\n"):
                    yield _Header(number, separator, cells)


def _likeness(header: _Header, reading: Reading) -> tuple[int, int, int]:
    """The header is the first line that names the required columns, split so that it names the most."""
    folded = [fold(cell) for cell in header.cells]
    named = [column for column in reading.columns if column.places(folded)]
    return sum(column.required for column in named), -header.line, len(named) * 1000 + len(header.cells)
