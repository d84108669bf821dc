"""What a report holds about the systems beyond their scores, and its planner."""

from dataclasses import dataclass

from flaskeval.agreement import Comparison, Estimate


@dataclass(frozen=True)
class Standing:
    """`best` and `worst` bound the rank: only a real gap puts one system on a known side of another."""

    rank: int
    best: int
    worst: int


@dataclass(frozen=True)
class Ranking:
    """One evaluator's systems, from the highest overall score down."""

    standings: dict[str, Standing]
    pairs: list[Comparison]  # The higher-ranked system is first.
    weakest: dict[str, list[str]]  # Each system's lowest skills, lowest first.
    instances: dict[str, int]  # With a numeric score, by system.
    shared_instances: int  # With a numeric score for every system.
    unranked: list[str]  # Systems that have scores but no standing.

    @property
    def is_uneven(self) -> bool:
        return any(count != self.shared_instances for count in self.instances.values())

    def between(self, first: str, second: str) -> Comparison:
        return next(pair for pair in self.pairs if (pair.first, pair.second) == (first, second))


@dataclass(frozen=True)
class Correction:
    """What goes with one judge's corrected scores."""

    worth: dict[str, float | None]  # By system: the labels that would be as precise, as a multiple of those given.
    unlabeled_units: int  # Scored by the judge alone. With none, the corrected scores are the labelers'.
    caveat: str


@dataclass(frozen=True)
class Plan:
    """How many more labeled instances would narrow one figure's interval."""

    figure: str
    estimate: Estimate
    width: float
    more: dict[float, int]  # By target width.
    judge: str = ""
    system: str = ""
    skill: str = ""
