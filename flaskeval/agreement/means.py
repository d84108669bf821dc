"""Mean scores with intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flaskeval.agreement.arrays import as_scores, ratio, require_same_length
from flaskeval.agreement.estimate import Estimate
from flaskeval.agreement.resampling import Resamples


def group_means(
    groups: ArrayLike, scores: ArrayLike, instances: ArrayLike, resamples: Resamples | None = None
) -> dict[Any, Estimate]:
    """The mean score of each group that has a numeric score. Give one entry for each unit."""
    names, score, instance = np.asarray(groups), as_scores(scores), np.asarray(instances)
    require_same_length(groups=names, scores=score, instances=instance)
    rows = np.flatnonzero(~np.isnan(score))
    if not len(rows):
        return {}
    rows = rows[np.argsort(score[rows])]  # Sums then come out the same in whatever order the rows came.
    resamples = resamples or Resamples(instance[rows])
    found, group = np.unique(names[rows], return_inverse=True)
    pairs, pair = np.unique(resamples.positions(instance[rows]) * len(found) + group, return_inverse=True)
    position, cell = np.divmod(pairs, len(found))
    sizes = resamples.totals(position, cell, len(found), np.bincount(pair))
    means = ratio(resamples.totals(position, cell, len(found), np.bincount(pair, score[rows])), sizes)
    instance_counts = np.bincount(cell).tolist()
    return {
        name: Estimate.from_draws(means[0, index], means[1:, index], int(sizes[0, index]), instance_counts[index])
        for index, name in enumerate(found.tolist())
    }


def mean_of_means(parts: Sequence[Estimate], instances: int) -> Estimate:
    """The unweighted mean of groups' means that share their resamples and rest on `instances` instances together.

    A group that a resample misses keeps its own value there, so that a rare group does not cost the interval.
    """
    values, draws = [], []
    for part in parts:
        if part.value is None or part.draws is None:
            return Estimate.undefined(part.reason)
        values.append(part.value)
        draws.append(np.where(np.isnan(part.draws), part.value, part.draws))
    if not values:
        return Estimate.undefined("there is nothing to average")
    units = sum(part.units for part in parts)
    return Estimate.from_draws(float(np.mean(values)), np.mean(draws, axis=0), units, instances)
