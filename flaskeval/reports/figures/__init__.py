"""Computing a report: one module for each question that it answers. Needs no database."""

import numpy as np

from flaskeval.reports.figures.judges import judge_figures
from flaskeval.reports.figures.labelers import applicability, labeler_agreement, rater_figures
from flaskeval.reports.figures.systems import system_scores
from flaskeval.reports.figures.units import Units
from flaskeval.reports.report import Counts, Options, Origin, Report
from flaskeval.reports.scores import ScoreTable


def build_report(table: ScoreTable, origin: Origin, options: Options) -> Report:
    units = Units(table, options.seed, origin)
    return Report(
        origin=origin,
        options=options,
        resamples=units.resamples.count,
        counts=Counts(
            scores=len(table.score),
            units=len(units),
            instances=len(table.instance.names),
            systems=len(table.system.names) if any(table.system.names) else 0,
            labelers=len(table.raters) - len(units.judges),
            judges=len(units.judges),
        ),
        simulated_raters=[rater.name for rater in table.raters if rater.simulated],
        notes=[*origin.notes, *_notes(units)],
        agreement=labeler_agreement(units),
        applicability=applicability(units),
        raters=rater_figures(units),
        judges=judge_figures(units, origin.failed_calls),
        human_scores=system_scores(units, units.human),
        judge_scores={name: system_scores(units, scores) for name, scores in units.judges.items()},
    )


def _notes(units: Units) -> list[str]:
    notes = []
    if unclear := np.count_nonzero(sum(units.table.tags["difficulty"].values(), np.zeros(1)) > 1):
        notes.append(f"Instances whose rows give more than one difficulty, and which count in each: {unclear:,}.")
    human = units.human[~np.isnan(units.human)]
    for name, scores in units.judges.items():
        judged = scores[~np.isnan(scores)]
        if len(human) and len(judged) and name not in units.on_scale:
            notes.append(
                f"{name} scores from {judged.min():.4g} to {judged.max():.4g}, which looks like another scale than the "
                "labelers'. Its correlations hold, but its system scores cannot be compared with theirs."
            )
    return notes
