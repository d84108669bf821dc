"""What an import did, or in a dry run would do."""

from dataclasses import dataclass, field

ONLY_A_CHECK = "This was only a check: nothing was stored."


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

    def counts(self) -> dict[str, int]:
        return {"added": self.added, "updated": self.updated, "unchanged": self.unchanged, "skipped": self.skipped}

    def __str__(self) -> str:
        counts = [f"{count:,} {word}" for word, count in self.counts().items() if count or word == "added"]
        summary = f"{self.noun.capitalize()} in '{self.dataset_name}': {', '.join(counts)}."
        return f"{summary} {ONLY_A_CHECK}" if self.dry_run else summary
