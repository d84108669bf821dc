"""The preferences table: one row for each verdict that a rater gave on two systems' responses."""

from typing import NamedTuple


class PreferenceRow(NamedTuple):
    line: int
    instance: str
    system_a: str
    system_b: str
    rater: str
    winner: str  # "a", "b" or "tie"
    kind: str = "human"
    skill: str = ""  # "" is overall.
    subquestion: str = ""
    run: int = 1
    when_a_first: str = ""  # A judge's verdict with system_a's response shown first, in the words of `winner`.
    when_b_first: str = ""
    domains: tuple[str, ...] = ()
    difficulty: int | None = None
    task: str = ""
    subsets: tuple[str, ...] = ()
    comment: str = ""
    seconds: float | None = None
    simulated: bool = False


def reconciled(when_a_first: str, when_b_first: str) -> str:
    """One verdict from both orders. A tie gives way to the other verdict, and opposite verdicts are a tie."""
    decided = {when_a_first, when_b_first} - {"tie"}
    return decided.pop() if len(decided) == 1 else "tie"
