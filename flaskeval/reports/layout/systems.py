"""The section on how good each system is."""

from dataclasses import replace

from flaskeval.agreement import Estimate
from flaskeval.reports.layout.cells import in_order, slice_label
from flaskeval.reports.report import Report, SystemScores
from flaskeval.reports.tables import Cell, Chart, Panel, Part, Row, Scope, Section, Table


def systems_section(report: Report) -> Section:
    key, title = "systems", "How good is each system?"
    evaluators = [("the labelers", Scope("human"), report.human_scores)] if report.counts.labelers else []
    evaluators += [(name, Scope("judge", name), scores) for name, scores in report.judge_scores.items()]
    if not report.counts.systems:
        return Section(key, title, "The scores name no system.")
    first, *others = (_system_part(*evaluator) for evaluator in evaluators)
    lead = (
        "A skill, domain or difficulty score is the mean over its n units. "
        "An ability score and the overall score are means of skill scores."
    )
    return Section(key, title, lead, [replace(first, title=""), *others])


def _system_part(evaluator: str, scope: Scope, scores: SystemScores) -> Part:
    profiles = scores.by_system
    unscored = Estimate.undefined("the system has no numeric score here")

    def row(by: str, name: str) -> Row:
        cells = []
        for system, profile in profiles.items():
            estimate = profile.overall if by == "overall" else profile.by[by].get(name, unscored)
            cells.append(Cell("score", replace(scope, system=system, by=by, slice=name), estimate, "score"))
        return Row(slice_label(by, name), cells, by == "overall")

    tables = []
    for by in next(iter(profiles.values())).by:
        names = in_order(name for profile in profiles.values() for name in profile.by[by])
        if rows := ([row("overall", "")] if by == "skill" else []) + [row(by, name) for name in names]:
            tables.append(Table(f"Scores from {evaluator}, by {by}", by.capitalize(), list(profiles), rows))
    panels = [
        Panel(each.label, [Row(system, [cell]) for system, cell in zip(profiles, each.cells, strict=True)])
        for each in tables[0].rows
    ]
    notes = []
    if scores.unshared_skills:
        left_out = ", ".join(scores.unshared_skills)
        notes.append(f"Left out of the overall and ability scores, because some system lacks them: {left_out}.")
    return Part(tables, f"Scores from {evaluator}", [Chart(f"Mean score from {evaluator}.", panels)], notes)
