"""A two-parameter logistic item-response model for scores between 0 and 1.

The expected score is logistic(discrimination * ability - difficulty), with abilities at mean 0 and deviation 1. It is
fitted by quasi-likelihood, with weak normal priors that keep an instance finite when every system got full marks.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

PRIOR_PRECISION = np.array([1 / 1.5**2, 1 / 3**2])  # Of discrimination and of difficulty, both around 0.
LEAST_DISPERSION = 0.01
MOST_STEPS = 300


@dataclass(frozen=True)
class Fit:
    ability: Floats
    difficulty: Floats
    discrimination: Floats
    difficulty_error: Floats
    discrimination_error: Floats
    separation: Floats  # The expected score of the ablest system less that of the weakest.


def fit_items(scores: Floats) -> Fit | None:
    """A row for each instance and a column for each system, with NaN for no score. None if the systems all tie."""
    seen = ~np.isnan(scores)
    given = np.nan_to_num(scores)
    ability = np.nanmean(scores - np.nanmean(scores, axis=1, keepdims=True), axis=0)
    if ability.std() < 1e-9:
        return None
    items, dispersion = np.zeros((len(scores), 2)), 0.25
    freedom = max(1, seen.sum() - items.size - len(ability) + 2)
    for _ in range(MOST_STEPS):
        ability = (ability - ability.mean()) / ability.std()
        design = np.column_stack([ability, -np.ones_like(ability)])
        expected = _logistic(items @ design.T)
        weight = seen * expected * (1 - expected)
        precision = np.einsum("is,sa,sb->iab", weight, design, design) / dispersion + np.diag(PRIOR_PRECISION)
        slope = (seen * (given - expected)) @ design / dispersion - items * PRIOR_PRECISION
        step = np.linalg.solve(precision, slope[..., None])[..., 0]
        items += step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        if np.abs(step).max() < 1e-4:
            break
        expected = _logistic(items @ design.T)
        residual, variance = seen * (given - expected), seen * expected * (1 - expected)
        dispersion = max(LEAST_DISPERSION, (residual**2).sum() / variance.sum() * seen.sum() / freedom)
        ability = ability + np.clip(items[:, 0] @ residual / (items[:, 0] ** 2 @ variance + 1e-9), -0.5, 0.5)
    ability = design[:, 0]
    errors = np.sqrt(np.linalg.inv(precision).diagonal(axis1=1, axis2=2))
    expected = _logistic(items @ design.T)
    separation = expected[:, ability.argmax()] - expected[:, ability.argmin()]
    return Fit(ability, items[:, 1], items[:, 0], errors[:, 1], errors[:, 0], separation)


def _logistic(values: Floats) -> Floats:
    return (1 + np.tanh(values / 2)) / 2
