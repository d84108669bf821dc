"""The card as one value, which every format renders."""

from dataclasses import dataclass

NOT_REPORTED = "not reported"


@dataclass(frozen=True)
class Entry:
    label: str
    text: str  # Blank is a gap. Each line is a statement of its own.
    by_researcher: bool = False
    verbatim: bool = False  # A prompt or the like, whose spacing matters.

    @property
    def is_gap(self) -> bool:
        return not self.text

    @property
    def shown(self) -> str:
        return self.text or NOT_REPORTED


@dataclass(frozen=True)
class Part:
    key: str
    title: str
    entries: list[Entry]


@dataclass(frozen=True)
class Card:
    study: str
    made: str
    warning: str
    methods: str
    parts: list[Part]

    @property
    def gaps(self) -> int:
        return sum(entry.is_gap for part in self.parts for entry in part.entries)
