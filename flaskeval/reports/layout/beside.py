"""The section that sets a study beside another."""

from flaskeval.reports.results.beside import Beside, Pair
from flaskeval.reports.tables import Cell, Part, Row, Scope, Section, Style, Table


def beside_section(beside: Beside) -> Section:
    (here, other), found = beside.names, beside.figures
    columns = ["Shared units", here, other, "Difference"]
    alphas = [
        _row(metric.capitalize(), f"alpha_{metric}", Scope("human"), pair, "coefficient")
        for metric, pair in found.alpha.items()
    ]
    correlations = [
        _row(f"{judge}: {name.capitalize()}", name, Scope("judge", judge), pair, "coefficient")
        for judge, pairs in found.correlations.items()
        for name, pair in pairs.items()
        if found.alpha
    ]
    tables = [
        Table("Agreement among labelers", "Alpha", columns, alphas),
        Table("Judges against each study's labelers", "Judge", columns, correlations),
    ]
    for judge, systems in found.scores.items():
        kind = "judge" if judge else "human"
        rows = [_row(name, "score", Scope(kind, judge or "", name), pair, "score") for name, pair in systems.items()]
        tables.append(Table(f"Systems' scores from {judge or 'the labelers'}", "System", columns, rows))
    lead = (
        f"{here} uses {beside.rubrics[0]}, and {other} uses {beside.rubrics[1]}. Both figures in a row rest on the "
        f"units that have the scores it needs in both studies. The difference is {here} minus {other}, with a paired "
        "interval. Subquestions are averaged into their skill, but alpha is taken on the subquestions themselves."
    )
    missing = [] if found.alpha else ["No unit has labelers' scores in both studies: no agreement can be compared."]
    summary = [f"It shares {found.units:,} units of {found.instances:,} instances with {other}."]
    if "ordinal" in found.alpha:
        summary += _sentence("Ordinal alpha", found.alpha["ordinal"], other)
    for judge, pairs in found.correlations.items():
        summary += _sentence(f"The Spearman of {judge}", pairs["spearman"], other)
    part = Part([table for table in tables if table.rows], notes=missing + beside.notes)
    return Section("beside", f"How does it compare with {other}?", lead, [part], summary)


def _row(label: str, figure: str, scope: Scope, pair: Pair, style: Style) -> Row:
    gap: Style = "difference" if style == "score" else style
    cells = [
        Cell.count(f"{figure}_shared_units", scope, pair.units),
        Cell(f"{figure}_here", scope, pair.here, style),
        Cell(f"{figure}_other", scope, pair.other, style),
        Cell(f"{figure}_difference", scope, pair.difference, gap),
    ]
    return Row(label, cells)


def _sentence(what: str, pair: Pair, other: str) -> list[str]:
    if pair.here.value is None or pair.other.value is None:
        return []
    low, high = pair.difference.low, pair.difference.high
    if low is None or high is None:
        verdict = "too few scores to tell them apart"
    else:
        verdict = "a difference that could be chance" if low <= 0 <= high else "a difference beyond chance"
    return [f"{what} is {pair.here.value:z.2f} here and {pair.other.value:z.2f} in {other}: {verdict}."]
