"""Any supported file as rows of cells. The format is known by content, never by name."""

from collections.abc import Callable, Sequence
from typing import Any

from metadata.files.cells import BadCell
from metadata.files.columns import Column, Reading, Rows, listing
from metadata.files.delimited import delimited_rows
from metadata.files.json_rows import json_rows, looks_like_json
from metadata.files.source import Source
from metadata.support.errors import Refused

Parser = Callable[[str | None], Any]


class Table(Reading):
    """Go through `rows`, complain about what is wrong, then `finish`."""

    def __init__(self, source: Source, columns: Sequence[Column]) -> None:
        text, notes = source.decode()
        if not text.strip():
            raise source.refusal("The file is empty.")
        super().__init__(source.name, columns, notes)
        self.rows: Rows = (json_rows if looks_like_json(text) else delimited_rows)(text, self)

    def parse(self, line: int, cells: Sequence[str | None], parsers: Sequence[Parser]) -> list[Any] | None:
        """Each cell through its column's parser; None, with a complaint for each, if any is bad."""
        values = []
        for column, parser, cell in zip(self.columns, parsers, cells, strict=True):
            try:
                values.append(parser(cell))
            except BadCell as bad:
                self.complain(line, column.name, *bad.args)
        return values if len(values) == len(cells) else None

    def finish(self, rows: int, what: str) -> list[str]:
        """Refuses the file if anything was wrong; otherwise returns the notes."""
        if not rows and not self.problems:
            self.complain(None, "", f"The file holds no {what}.")
        if self.problems:
            raise Refused(sorted(self.problems, key=lambda problem: problem.line or 0))
        if self.unread:
            self.notes.append(f"{self.file}: columns left out: {listing(list(self.unread))}.")
        return self.notes
