"""The section on whether the judges agree with the labelers."""

from flaskeval.reports.layout.cells import (
    ALPHA_COLUMNS,
    CORRELATION_COLUMNS,
    HEADLINE,
    alpha_cells,
    correlation_cells,
    panel_of,
    slice_label,
)
from flaskeval.reports.report import JudgeFigures, Report
from flaskeval.reports.tables import Chart, Panel, Part, Row, Scope, Section, Table


def judges_section(report: Report) -> Section:
    key, title = "judges", "Do the judges agree with them?"
    if not report.judges:
        return Section(key, title, "No judge has scored yet.")
    compared = {name: judge for name, judge in report.judges.items() if judge.correlation.overall.units}
    parts = []
    if compared:
        summary = judges_table("Correlation with the labelers, over all units", report.judges)
        tables = {name: _correlations(name, judge) for name, judge in compared.items()}
        panels = [panel_of(name, table, HEADLINE) for name, table in tables.items()]
        if all(len(table.rows) == 1 for table in tables.values()):
            panels, tables = [Panel("", [Row(row.label, [row.cells[HEADLINE]]) for row in summary.rows])], {}
        parts.append(Part([summary], charts=[Chart("Spearman correlation with the labelers.", panels, (0, 1))]))
        parts += [Part([table], f"{name}, by skill" if len(tables) > 1 else "") for name, table in tables.items()]
    if repeated := [
        Row(name, alpha_cells(judge.self_agreement, Scope("judge", name)))
        for name, judge in report.judges.items()
        if judge.self_agreement.units
    ]:
        parts.append(Part([Table("Agreement of each judge with its own repeats", "Judge", ALPHA_COLUMNS, repeated)]))
    lead = (
        "Each judge's score against the labelers' mean, unit by unit. The overall figure pools all units, which also "
        "rewards telling skills apart, so read it beside the skills."
        if compared
        else "No unit has a numeric score from both a labeler and a judge, so there is nothing to correlate."
    )
    return Section(key, title, lead, parts)


def judges_table(title: str, judges: dict[str, JudgeFigures]) -> Table:
    rows = [
        Row(name, correlation_cells(judge.correlation.overall, Scope("judge", name))) for name, judge in judges.items()
    ]
    return Table(title, "Judge", CORRELATION_COLUMNS, rows)


def _correlations(judge_name: str, judge: JudgeFigures) -> Table:
    rows = [
        Row(
            slice_label(by, name),
            correlation_cells(found, Scope("judge", judge_name, by=by, slice=name)),
            by == "overall",
        )
        for by, name, found in judge.correlation.items()
    ]
    return Table(f"Correlation of {judge_name} with the labelers", "Skill", CORRELATION_COLUMNS, rows)
