"""What a report holds about preferences."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from flaskeval.agreement import JudgeAgreement, PositionBias, Strengths, VerdictAgreement, WinRates

if TYPE_CHECKING:
    from flaskeval.reports.report import Sliced


@dataclass(frozen=True)
class Standings:
    """One evaluator's view of the systems that it compared."""

    rates: WinRates
    strengths: Strengths

    @property
    def order(self) -> list[str]:
        """Strongest first, or by win rate where there are no strengths."""

        def standing(system: str) -> tuple[float, float]:
            return -(self.strengths.by_system[system].value or 0), -(self.rates.by_system[system].win_rate.value or 0)

        return sorted(self.rates.by_system, key=standing)


@dataclass(frozen=True)
class ComparingJudge:
    standings: Sliced[Standings]
    agreement: Sliced[JudgeAgreement]
    position: Sliced[PositionBias]
    self_agreement: VerdictAgreement  # Among its repeats.


@dataclass(frozen=True)
class PreferenceFigures:
    """Figures are sliced by skill, unless the only question was which response is better overall."""

    preferences: int
    pairs: int  # Two responses on one criterion.
    by_rater: dict[tuple[str, str], int]  # Preferences, by kind and name.
    systems: list[str]
    human: Sliced[Standings]
    agreement: Sliced[VerdictAgreement]
    judges: dict[str, ComparingJudge]
