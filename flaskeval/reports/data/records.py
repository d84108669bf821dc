"""A judge's figures in one study, in a form that can be stored and taken to another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from flaskeval.statistics import Estimate

FIGURES = ("error", "skill_mean_error", "correlation")


@dataclass(frozen=True)
class JudgeRecord:
    study: str
    judge: str  # Its name there.
    instances: int
    left_out: int  # Labeled instances that it learned from.
    error: Estimate
    skill_mean_error: Estimate
    correlation: Estimate  # Spearman's, within skills.
    verdict: str  # Whether it can stand in for a labeler.
    labelers: float  # To a unit, as a harmonic mean.
    noise: float | None  # The variance between the labelers of one unit.
    in_points: bool = True  # Where skills have different scales, errors are shares of a scale.
    simulated: bool = False
    measured_on: Sequence[str] = ()  # Digests of its instances, which are no new data to an audit.

    @property
    def orders(self) -> bool:
        """Whether the judge was shown to order responses at all."""
        return (self.correlation.low or 0) > 0

    def is_earlier_than(self, other: "JudgeRecord") -> bool:
        """Of the same study. One in another installation may have its name."""
        return self.study == other.study and not set(self.measured_on).isdisjoint(other.measured_on)

    def stored(self) -> dict[str, Any]:
        figures = {name: _stored_figure(getattr(self, name)) for name in FIGURES}
        return vars(self) | figures | {"measured_on": list(self.measured_on)}

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        given = {name: stored[name] for name in cls.__dataclass_fields__}
        for name in FIGURES:
            value, low, high = (stored[name][end] for end in ("value", "low", "high"))
            reason = "it could not be computed there" if low is None else ""
            approximate = bool(stored[name].get("approximate"))
            given[name] = Estimate(value, low, high, reason, instances=stored["instances"], approximate=approximate)
        return cls(**given)


def _stored_figure(found: Estimate) -> dict[str, Any]:
    remark = {"approximate": True} if found.approximate else {}
    return {"value": found.value, "low": found.low, "high": found.high, **remark}


def renewed(old: Iterable[JudgeRecord], new: Sequence[JudgeRecord]) -> list[JudgeRecord]:
    """The `new` come last, in place of those that were earlier ones of their studies."""
    return [*(each for each in old if each not in new and not any(map(each.is_earlier_than, new))), *new]


@dataclass(frozen=True)
class Audited:
    """What a judge from elsewhere is held to."""

    record: JudgeRecord
    known: list[str]  # This study's instances that the record rests on.
