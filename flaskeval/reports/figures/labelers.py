"""Do the labelers agree, and who abstains how often?"""

import numpy as np

from flaskeval.agreement import Agreement, group_means
from flaskeval.reports.figures.units import Units
from flaskeval.reports.report import RaterFigures, Sliced

DIMENSIONS = ("skill",)


def labeler_agreement(units: Units) -> Sliced[Agreement]:
    table = units.table
    return units.sliced(units.agreement(table.by_human, table.rater.codes, table.score), DIMENSIONS)


def applicability(units: Units) -> Agreement:
    """How far labelers agree on whether a skill applies: alpha on N/A against any number."""
    table = units.table
    abstained = np.isnan(table.score)
    if not abstained[table.by_human].any():
        return Agreement.undefined("no labeler gave N/A")
    on = units.agreement(table.by_human, table.rater.codes, abstained.astype(np.float64))
    return on(np.ones(len(units), dtype=bool))


def rater_figures(units: Units) -> list[RaterFigures]:
    table = units.table
    abstained = np.isnan(table.score)
    rates = group_means(table.rater.codes, abstained, table.instance.codes, units.resamples)
    abstentions = np.bincount(table.rater.codes[abstained], minlength=len(table.raters)).tolist()
    return [
        RaterFigures(rater.name, rater.kind, rater.simulated, rates[code].units, abstentions[code], rates[code])
        for code, rater in enumerate(table.raters)
    ]
