"""Does a judge agree with the labelers, and with itself?"""

import numpy as np

from flaskeval.agreement import Agreement, Correlation, correlate
from flaskeval.agreement.arrays import Mask
from flaskeval.reports.figures.units import Units
from flaskeval.reports.report import JudgeFigures
from flaskeval.reports.scores import natural

DIMENSIONS = ("skill",)


def judge_figures(units: Units, failed_calls: dict[str, dict[str, int]] | None) -> dict[str, JudgeFigures]:
    """A judge whose every call failed has no score, and is listed all the same."""
    names = sorted({*units.judges, *(failed_calls or {})}, key=natural)
    return {name: _judge(units, name, None if failed_calls is None else failed_calls.get(name, {})) for name in names}


def _judge(units: Units, name: str, failed_calls: dict[str, int] | None) -> JudgeFigures:
    scores = units.judges.get(name, np.full(len(units), np.nan))

    def correlation(within: Mask) -> Correlation:
        return correlate(units.human[within], scores[within], units.instance[within], units.resamples)

    return JudgeFigures(units.sliced(correlation, DIMENSIONS), _self_agreement(units, name), failed_calls)


def _self_agreement(units: Units, name: str) -> Agreement:
    table, rows = units.table, units.judge_rows.get(name)
    if rows is None or len(np.unique(table.run.codes[rows])) < 2:
        return Agreement.undefined("the judge has no repeats")
    return units.agreement(rows, table.run.codes, table.score)(np.ones(len(units), dtype=bool))
