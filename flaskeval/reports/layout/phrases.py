"""Figures and lists of names as they read in a sentence, and where a sentence goes that has no table."""

from collections.abc import Sequence
from dataclasses import replace

from flaskeval.agreement import Estimate
from flaskeval.reports.tables import Cell, Part, Scope, Style


def stated(estimate: Estimate, style: Style) -> str:
    """With the digits that a table would show."""
    cell = Cell("", Scope(), estimate, style)
    return f"{cell.value} {cell.interval}".rstrip()


def some_of(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if len(names) > most else list(names)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def excludes_zero(estimate: Estimate) -> bool:
    return estimate.low is not None and estimate.high is not None and (estimate.low > 0 or estimate.high < 0)


def with_loose_notes(parts: list[Part]) -> list[Part]:
    """A part without tables says what is missing. Its notes go under the last open part before it."""
    kept: list[Part] = []
    for part in parts:
        if part.tables:
            kept.append(part)
        elif host := [index for index, each in enumerate(kept) if not each.title]:
            kept[host[-1]] = replace(kept[host[-1]], notes=[*kept[host[-1]].notes, *part.notes])
    return kept
