"""The report as one tidy table: a row for each figure, at full precision."""

from dataclasses import astuple

from flaskeval.reports.layout import facts, sections
from flaskeval.reports.report import Report
from flaskeval.reports.tables import Cell
from metadata.files.writing import csv_lines

HEADER = (
    *("section", "figure", "kind", "rater", "system", "by", "slice"),
    *("value", "low", "high", "units", "instances", "note", "simulated"),
)


def render_csv(report: Report) -> bytes:
    about = [
        ("warning", report.warning),
        *((label[0].lower() + label[1:], fact) for label, fact in facts(report).items()),
    ]
    about += [("note", note) for note in report.notes]
    rows: list[dict[str, object]] = [{"section": "about", "figure": name, "note": text} for name, text in about if text]
    for section in sections(report):
        # A figure can stand in two tables, such as a judge's overall correlation; here it stands once.
        tables = [table for part in section.parts for table in part.tables]
        cells = {(cell.figure, cell.scope): cell for table in tables for cell in table.cells()}
        rows += [{"section": section.key, **_row(cell)} for cell in cells.values()]
        notes = [f"{part.tables[0].title}. {note}" for part in section.parts for note in part.notes]
        rows += [{"section": section.key, "figure": "note", "note": note} for note in notes]
    # On every row, so that the mark survives filtering.
    simulated = bool(report.simulated_raters)
    return "".join(csv_lines(HEADER, ([*map(row.get, HEADER[:-1]), simulated] for row in rows))).encode()


def _row(cell: Cell) -> dict[str, object]:
    estimate = cell.estimate
    row = {"figure": cell.figure, **dict(zip(HEADER[2:7], astuple(cell.scope)[:5], strict=True)), "value": estimate.value}
    if cell.style == "count":
        return row
    remarks = (estimate.reason, "small slice" * estimate.small, "approximate interval" * estimate.approximate)
    counts = {"units": estimate.units, "instances": estimate.instances}
    return {**row, "low": estimate.low, "high": estimate.high, **counts, "note": "; ".join(filter(None, remarks))}
