"""What a deletion would take, told before it happens."""

from dataclasses import dataclass, field

from metadata.support.errors import Conflict, Problem


@dataclass(frozen=True)
class Plan:
    verb: str
    noun: str
    name: str  # What must be typed to go ahead.
    goes: dict[str, int]  # By a noun in the plural.
    notes: list[str] = field(default_factory=list)
    obstacles: list[Problem] = field(default_factory=list)
    export: str = ""  # The command that keeps a copy.

    @property
    def title(self) -> str:
        return f"{self.verb} {self.noun} '{self.name}'"

    @property
    def counts(self) -> dict[str, int]:
        return {noun: count for noun, count in self.goes.items() if count}

    @property
    def summary(self) -> str:
        return ", ".join(f"{noun} {count:,}" for noun, count in self.counts.items()) or "nothing but its name"

    def check(self) -> None:
        if self.obstacles:
            raise Conflict(self.obstacles)
