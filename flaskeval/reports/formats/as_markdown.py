"""The report as Markdown, with GitHub's tables."""

import re

from flaskeval.reports.formats.common import printable, summary
from flaskeval.reports.layout import facts, sections
from flaskeval.reports.layout.about import title
from flaskeval.reports.report import Report
from flaskeval.reports.tables import Cell, Table

# Brackets stay as they are, for intervals: they make no link without what follows them.
_MARKUP = re.compile(r"[\\`*_<>|&$~#]|(?<=\])[(\[:]|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def render_markdown(report: Report) -> bytes:
    shown = sections(report)
    blocks = [f"# {_text(title(report))}", report.warning and f"> **{_text(report.warning)}**"]
    blocks += map(_text, summary(shown))
    blocks.append("\n".join(f"- **{_text(label)}:** {_text(fact)}" for label, fact in facts(report).items()))
    blocks += map(_text, report.notes)
    for section in shown:
        blocks += [f"## {_text(section.title)}", _text(section.lead)]
        for part in section.parts:
            blocks += [*map(_table, part.tables), *map(_text, part.notes)]
    return ("\n\n".join(filter(None, blocks)) + "\n").encode()


def _table(table: Table) -> str:
    lines = [[_text(table.corner), *map(_text, table.columns)], [":--", *["--:"] * len(table.columns)]]
    for row in table.rows:
        label = _text(row.label)
        lines.append([f"**{label}**" if row.total and label else label, *map(_cell, row.cells)])
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([f"### {_text(table.title)}", grid, *map(_text, table.footnotes)])


def _cell(cell: Cell) -> str:
    value = _text(cell.value) if cell.style == "text" else cell.value
    return " ".join(filter(None, (value + cell.mark, cell.interval, cell.units)))


def _text(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", printable(text).strip()))
