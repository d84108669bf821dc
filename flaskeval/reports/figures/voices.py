"""The labelers' scores as agreement counts them: one for each labeler and criterion."""

from dataclasses import dataclass

import numpy as np

from flaskeval.agreement.arrays import Codes, Floats, ratio, tied
from flaskeval.reports.figures.units import Units

WIDEST_SCALE = 100


@dataclass(frozen=True)
class Voices:
    row: Codes  # One of the table's rows behind the score.
    unit: Codes
    criterion: Codes
    instance: Codes
    rater: Codes
    score: Floats
    gap: Floats  # From the mean of the other labelers' scores; NaN where there is no other.

    @classmethod
    def of(cls, units: Units) -> "Voices":
        table = units.table
        row, mean = units.by_voice(table.by_human, table.rater.codes, table.score)
        unit, criterion, score = units.of_row[row], units.criterion_of_row[row], tied(mean)
        voices = np.bincount(criterion).astype(np.float64)
        others = ratio(np.bincount(criterion, score)[criterion] - score, voices[criterion] - 1)
        return cls(row, unit, criterion, units.instance[unit], table.rater.codes[row], score, tied(score - others))


def scale_of(scores: Floats) -> range | None:
    """A file declares no scale. Whole scores are taken to run from the lowest given to the highest."""
    if (scores != scores.round()).any() or np.ptp(scores) > WIDEST_SCALE:
        return None
    return range(int(scores.min()), int(scores.max()) + 1)


def in_middle(scores: Floats, scale: range) -> Floats:
    """1 for a score that is nearest to neither end of the scale, else 0."""
    return ((scores > scale[0] + 0.5) & (scores < scale[-1] - 0.5)).astype(np.float64)
