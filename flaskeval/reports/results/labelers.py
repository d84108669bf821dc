"""What a report holds about the labelers, beyond alpha."""

from dataclasses import dataclass, field

from flaskeval.agreement import Estimate, Kappa

RELIABLE_ALPHA = 0.7
POOR_ALPHA = 0.6
ALWAYS_WITHIN_ONE = Estimate.undefined("any two scores on a two-point scale are within one")


@dataclass(frozen=True)
class LabelerFigures:
    severity: Estimate  # Their score minus the other labelers' mean.
    alpha_without: Estimate
    alpha_change: Estimate  # Without them minus with them, paired.


@dataclass(frozen=True)
class LabelerPair:
    first: str
    second: str
    kappa: Kappa


@dataclass(frozen=True)
class MiddlePull:
    """The share of single scores at neither end of the scale, on the units that labelers and a judge both scored."""

    labelers: Estimate
    judge: Estimate
    gap: Estimate  # The labelers' minus the judge's, paired.


@dataclass(frozen=True)
class Drift:
    """One measure of labelers' scores, against the time since their sitting began."""

    per_hour: Estimate
    by_stage: dict[str, Estimate]


@dataclass(frozen=True)
class PanelFigures:
    ac2: dict[tuple[str, str], Estimate] = field(default_factory=dict)  # Keyed as `Sliced.items` names its slices.
    distribution: dict[tuple[str, str], dict[int, int]] = field(default_factory=dict)  # How often each score was given.
    middle: Estimate = field(default_factory=lambda: Estimate.undefined("no labeler gave a numeric score"))
    pull: dict[str, MiddlePull] = field(default_factory=dict)  # By judge.
    labelers: dict[str, LabelerFigures] = field(default_factory=dict)
    pairs: list[LabelerPair] = field(default_factory=list)
    pairs_left_out: int = 0
    drift: dict[str, Drift] = field(default_factory=dict)  # By measure.
    no_drift: str = ""  # Why `drift` is empty.
