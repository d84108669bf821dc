"""What an import did, or in a dry run would do."""

from dataclasses import dataclass, field


@dataclass
class Outcome:
    noun: str
    dataset_name: str
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        others = {"updated": self.updated, "unchanged": self.unchanged, "skipped": self.skipped}
        counts = [f"{self.added:,} added", *(f"{count:,} {word}" for word, count in others.items() if count)]
        summary = f"{self.noun.capitalize()} in '{self.dataset_name}': {', '.join(counts)}."
        return f"{summary} This was only a check: nothing was stored." if self.dry_run else summary
