"""The section on whether the labelers agree."""

from flaskeval.reports.layout.cells import ALPHA_COLUMNS, HEADLINE, alpha_cells, panel_of, slice_label
from flaskeval.reports.report import Report
from flaskeval.reports.tables import Chart, Part, Row, Scope, Section, Table

RELIABLE_ALPHA = 0.7


def labelers_section(report: Report) -> Section:
    key, title = "labelers", "Do the labelers agree?"
    if not report.agreement.overall.units:
        return Section(key, title, "Agreement needs a unit with numeric scores from two labelers, and there is none.")
    rows = [
        Row(slice_label(by, name), alpha_cells(found, Scope("human", by=by, slice=name)), by == "overall")
        for by, name, found in report.agreement.items()
    ]
    table = Table("Agreement among labelers", "Skill", ALPHA_COLUMNS, rows)
    chart = Chart(
        f"Ordinal alpha. The dashed line is {RELIABLE_ALPHA}.", [panel_of("", table, HEADLINE)], (0, 1), RELIABLE_ALPHA
    )
    lead = (
        f"Krippendorff's alpha is 1 for full agreement and 0 for chance; {RELIABLE_ALPHA} or more reads as reliable. "
        "Exact and within one are the shares of pairs of scores that are equal, or at most 1 apart. "
        "A unit is one response on one skill."
    )
    return Section(key, title, lead, [Part([table], charts=[chart])])
