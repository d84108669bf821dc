"""Verdicts written as a Markdown table whose header says where the scores are."""

import re
from collections.abc import Iterator, Sequence

from judging.verdicts.statements import Block, folded, on_stated_scale

_TABLE = re.compile(r"(?m)(?:^[ \t]*+\|.*+\n?){2,}+")
_SCORE_COLUMN = re.compile(r"(?:final|revised|my)?(?:score|rating|level|grade)(?:\d+(?:to)?\d*|outof\d+)?")


def table_blocks(text: str, names: Sequence[str], column: re.Pattern[str] = _SCORE_COLUMN) -> Iterator[Block]:
    known = {folded(name): name for name in names}
    for table in _TABLE.finditer(text):
        lines = (line.strip().strip("|") for line in table[0].strip().split("\n"))
        header, *rows = [[cell.strip() for cell in line.split("|")] for line in lines]
        rows = [row for row in rows if len(row) == len(header) and folded("".join(row))]
        block = Block(*table.span())
        if columns := [index for index, title in enumerate(header) if column.fullmatch(folded(title))]:
            for row in rows:
                if name := next((known[folded(cell)] for cell in row if folded(cell) in known), None):
                    block.values[name] = on_stated_scale(row[columns[-1]], header[columns[-1]])
                    block.reasons[name] = max((cell for cell in row if len(cell.split()) > 2), key=len, default="")
        elif len(rows) == 1 and not any(folded(cell) in known for cell in rows[0]):
            across = zip(map(folded, header), rows[0], strict=True)
            block.values = {known[title]: cell for title, cell in across if title in known}
        if block.values:
            yield block
