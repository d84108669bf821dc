"""Whether two raters put groups, such as systems, in the same order."""

import numpy as np
from numpy.typing import ArrayLike

from flaskeval.agreement.arrays import Floats, as_scores, ratio, require_same_length, tied
from flaskeval.agreement.correlation import Correlation
from flaskeval.agreement.estimate import Estimate
from flaskeval.agreement.resampling import Resamples

FEWEST_GROUPS = 3  # Two points always correlate fully.


def correlate_means(
    groups: ArrayLike, human: ArrayLike, judge: ArrayLike, instances: ArrayLike, resamples: Resamples | None = None
) -> Correlation:
    """Correlate the groups' mean scores, each over the units that have both. `units` counts the groups."""
    names, x, y, instance = np.asarray(groups), as_scores(human), as_scores(judge), np.asarray(instances)
    require_same_length(groups=names, human=x, judge=y, instances=instance)
    rows = np.flatnonzero(~np.isnan(x) & ~np.isnan(y))
    rows = rows[np.lexsort((y[rows], x[rows]))]
    found, group = np.unique(names[rows], return_inverse=True)
    counts = len(found), len(np.unique(instance[rows]))
    if len(found) < FEWEST_GROUPS:
        return Correlation.undefined(f"it needs {FEWEST_GROUPS} systems with both a human and a judge score", *counts)
    resamples = resamples or Resamples(instance[rows])
    position = resamples.positions(instance[rows])
    sizes = resamples.totals(position, group, len(found))
    x, y = (tied(ratio(resamples.totals(position, group, len(found), each[rows]), sizes)) for each in (x, y))
    if np.ptp(x[0]) == 0 or np.ptp(y[0]) == 0:
        return Correlation.undefined("every system has the same mean", *counts)

    # A mean's signs against all the others add up to twice its centred rank.
    rank_x, rank_y = np.empty_like(x), np.empty_like(y)
    lead, untied_x, untied_y = np.zeros((3, len(x)))
    for index in range(len(found)):
        above_x, above_y = np.sign(x[:, [index]] - x), np.sign(y[:, [index]] - y)
        rank_x[:, index], rank_y[:, index] = above_x.sum(axis=1), above_y.sum(axis=1)
        lead += (above_x * above_y).sum(axis=1)
        untied_x += np.abs(above_x).sum(axis=1)
        untied_y += np.abs(above_y).sum(axis=1)
    untied = untied_x * untied_y
    figures = _pearson(rank_x, rank_y), ratio(lead, np.sqrt(untied)), np.where(untied > 0, _pearson(x, y), np.nan)
    return Correlation(*(Estimate.from_draws(each[0], each[1:], *counts) for each in figures))


def _pearson(x: Floats, y: Floats) -> Floats:
    x, y = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
    return ratio((x * y).sum(axis=1), np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1)))
