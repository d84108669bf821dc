"""What a report holds about a check or metric: a judge that scores whole responses, on a scale of its own."""

from dataclasses import dataclass

from flaskeval.agreement import Estimate


@dataclass(frozen=True)
class SystemCheck:
    mean: Estimate  # Over responses. For passes and fails, the pass rate.
    unscored: int  # The table's instances on which the system has no result.
    chance: Estimate | None  # What guessing would score on the same instances.
    unreadable: int | None  # Responses that failed for holding no answer. None if the check does not say.
    fewest_runs: int
    pass_at: dict[int, Estimate]  # By k. Empty without repeated passes and fails.


@dataclass(frozen=True)
class CheckFigures:
    is_pass_or_fail: bool
    by_system: dict[str, SystemCheck]
