"""Which tables and charts a report has, in which order and under which headings."""

from collections.abc import Iterable
from dataclasses import replace

from flaskeval.agreement import Agreement, Correlation, Estimate
from flaskeval.reports.report import JudgeFigures, Report, SystemScores
from flaskeval.reports.scores import natural
from flaskeval.reports.tables import Cell, Chart, Panel, Part, Row, Scope, Section, Table
from metadata.vocabulary import DIFFICULTIES

RELIABLE_ALPHA = 0.7
ALPHA_COLUMNS = ["Units", "Instances", "Ordinal alpha", "Interval alpha", "Nominal alpha", "Exact", "Within one"]
CORRELATION_COLUMNS = ["Units", "Instances", "Spearman", "Kendall", "Pearson"]
HEADLINE = 2  # The column of ordinal alpha, and of Spearman.


def sections(report: Report) -> list[Section]:
    return [_labelers(report), _judges(report), *_style(report), _systems(report), _abstentions(report)]


def facts(report: Report) -> dict[str, str]:
    """What the report was made from."""
    intervals = f"95%, from {report.resamples:,} resamples of instances, seed {report.options.seed}"
    judges = {
        f"Judge {name}": "; ".join(f"{what}: {words}" for what, words in settings.items())
        for name, settings in report.origin.judge_settings.items()
    }
    return {**report.origin.facts, "Intervals": intervals, **judges}


def _labelers(report: Report) -> Section:
    key, title = "labelers", "Do the labelers agree?"
    if not report.agreement.overall.units:
        return Section(key, title, "Agreement needs a unit with numeric scores from two labelers, and there is none.")
    rows = [
        Row(_label(by, name), _alpha_cells(found, Scope("human", by=by, slice=name)), by == "overall")
        for by, name, found in report.agreement.items()
    ]
    table = Table("Agreement among labelers", "Skill", ALPHA_COLUMNS, rows)
    chart = Chart(
        f"Ordinal alpha. The dashed line is {RELIABLE_ALPHA}.", [_panel("", table, HEADLINE)], (0, 1), RELIABLE_ALPHA
    )
    lead = (
        f"Krippendorff's alpha is 1 for full agreement and 0 for chance; {RELIABLE_ALPHA} or more reads as reliable. "
        "Exact and within one are the shares of pairs of scores that are equal, or at most 1 apart. "
        "A unit is one response on one skill."
    )
    return Section(key, title, lead, [Part([table], chart=chart)])


def _judges(report: Report) -> Section:
    key, title = "judges", "Do the judges agree with them?"
    if not report.judges:
        return Section(key, title, "No judge has scored yet.")
    compared = {name: judge for name, judge in report.judges.items() if judge.correlation.overall.units}
    parts = []
    if compared:
        summary = judges_table("Correlation with the labelers, over all units", report.judges)
        tables = {name: _correlations(name, judge) for name, judge in compared.items()}
        panels = [_panel(name, table, HEADLINE) for name, table in tables.items()]
        if all(len(table.rows) == 1 for table in tables.values()):
            panels, tables = [Panel("", [Row(row.label, [row.cells[HEADLINE]]) for row in summary.rows])], {}
        parts.append(Part([summary], chart=Chart("Spearman correlation with the labelers.", panels, (0, 1))))
        parts += [Part([table], f"{name}, by skill" if len(tables) > 1 else "") for name, table in tables.items()]
    if repeated := [
        Row(name, _alpha_cells(judge.self_agreement, Scope("judge", name)))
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
        Row(name, _correlation_cells(judge.correlation.overall, Scope("judge", name))) for name, judge in judges.items()
    ]
    return Table(title, "Judge", CORRELATION_COLUMNS, rows)


def _correlations(judge_name: str, judge: JudgeFigures) -> Table:
    rows = [
        Row(_label(by, name), _correlation_cells(found, Scope("judge", judge_name, by=by, slice=name)), by == "overall")
        for by, name, found in judge.correlation.items()
    ]
    return Table(f"Correlation of {judge_name} with the labelers", "Skill", CORRELATION_COLUMNS, rows)


def style_table(report: Report) -> Table:
    rows = [
        Row(
            name,
            [
                Cell.count("style_pairs", Scope("judge", name), found.pairs),
                Cell("style_unchanged", Scope("judge", name), found.unchanged, "share"),
                Cell("style_mean_shift", Scope("judge", name), found.mean_shift, "coefficient"),
            ],
        )
        for name, found in report.style.items()
    ]
    return Table("The style test", "Judge", ["Pairs of scores", "Unchanged", "Mean shift"], rows)


def _style(report: Report) -> list[Section]:
    lead = (
        "A model rewrote responses at greater length, told to keep their content, and the judge scored both versions. "
        "A shift above 0 favours the longer one. A skill such as conciseness should fall, and a judge that samples "
        "its replies changes some scores by chance."
    )
    return (
        [Section("style", "Does length sway the judges?", lead, [Part([style_table(report)])])] if report.style else []
    )


def _systems(report: Report) -> Section:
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
        return Row(_label(by, name), cells, by == "overall")

    tables = []
    for by in next(iter(profiles.values())).by:
        names = _in_order(name for profile in profiles.values() for name in profile.by[by])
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
    return Part(tables, f"Scores from {evaluator}", Chart(f"Mean score from {evaluator}.", panels), notes)


def _abstentions(report: Report) -> Section:
    rows = []
    for rater in report.raters:
        scope = Scope(rater.kind, rater.name)
        cells = [
            Cell.count("scores", scope, rater.scores),
            Cell.count("not_applicable", scope, rater.not_applicable),
            Cell("not_applicable_rate", scope, rater.not_applicable_rate, "share"),
        ]
        kind = ("simulated " if rater.simulated else "") + ("labeler" if rater.kind == "human" else "judge")
        rows.append(Row(f"{rater.name} ({kind})", cells))
    tables = [Table("N/A by rater", "Rater", ["Scores", "N/A", "N/A rate"], rows)] if rows else []
    if (applies := report.applicability).units:
        cells = [
            Cell.count("applicability_units", Scope("human"), applies.units),
            Cell("applicability_alpha", Scope("human"), applies.nominal, "coefficient"),
            Cell("applicability_exact", Scope("human"), applies.exact, "share"),
        ]
        columns = ["Units", "Nominal alpha", "Exact"]
        tables.append(Table("Agreement on whether a skill applies", "Raters", columns, [Row("Labelers", cells)]))
    failed = {name: judge.failed_calls for name, judge in report.judges.items() if judge.failed_calls is not None}
    rows = [
        Row(
            skill,
            [
                Cell.count("failed_calls", Scope("judge", name, by="skill", slice=skill), calls.get(skill, 0))
                for name, calls in failed.items()
            ],
        )
        for skill in _in_order(skill for calls in failed.values() for skill in calls)
    ]
    if rows:
        tables.append(Table("Failed judge calls", "Skill", list(failed), rows))
    lead = "An N/A or a failed call enters no figure above, so a rater can look better by abstaining."
    if failed and not rows:
        lead += " No judge call has failed."
    return Section("abstentions", "What was not scored?", lead, [Part(tables)] if tables else [])


def _alpha_cells(found: Agreement, scope: Scope) -> list[Cell]:
    return [
        Cell.count("alpha_units", scope, found.units),
        Cell.count("alpha_instances", scope, found.instances),
        Cell("alpha_ordinal", scope, found.ordinal, "coefficient"),
        Cell("alpha_interval", scope, found.interval, "coefficient"),
        Cell("alpha_nominal", scope, found.nominal, "coefficient"),
        Cell("exact", scope, found.exact, "share"),
        Cell("within_one", scope, found.within_one, "share"),
    ]


def _correlation_cells(found: Correlation, scope: Scope) -> list[Cell]:
    return [
        Cell.count("correlation_units", scope, found.units),
        Cell.count("correlation_instances", scope, found.instances),
        Cell("spearman", scope, found.spearman, "coefficient"),
        Cell("kendall", scope, found.kendall, "coefficient"),
        Cell("pearson", scope, found.pearson, "coefficient"),
    ]


def _panel(title: str, table: Table, column: int) -> Panel:
    return Panel(title, [replace(row, cells=[row.cells[column]]) for row in table.rows])


def _label(by: str, name: str) -> str:
    if by == "difficulty" and int(name) in DIFFICULTIES:
        return f"{name}: {DIFFICULTIES[int(name)]}"
    return "Overall" if by == "overall" else name


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=natural)
