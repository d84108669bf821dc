"""Two studies of the same responses, on the units that they share."""

from dataclasses import dataclass

from flaskeval.agreement import Estimate


@dataclass(frozen=True)
class Pair:
    """One figure in each study, on the same units and resamples."""

    here: Estimate
    other: Estimate
    difference: Estimate  # Here minus the other.
    units: int


@dataclass(frozen=True)
class BesideFigures:
    units: int
    instances: int
    alpha: dict[str, Pair]  # By metric.
    correlations: dict[str, dict[str, Pair]]  # By judge, then coefficient.
    scores: dict[str | None, dict[str, Pair]]  # By judge (None is the labelers), then system.


@dataclass(frozen=True)
class Beside:
    names: tuple[str, str]
    rubrics: tuple[str, str]  # In words.
    figures: BesideFigures
    notes: list[str]
    simulated_raters: list[str]  # Of either study.
