"""Which heading in a file is which column of ours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from metadata.support.errors import Problem, Refused

_SPACING = re.compile(r"[\s_\-\ufeff\u200b]+")

# A row's line number and its cells, in the order of the columns asked for. None is a cell that the row lacks.
Row = tuple[int, Sequence[str | None]]
Rows = Iterator[Row]


def fold(name: str) -> str:
    """A name without its case and spacing, for comparing."""
    return _SPACING.sub("", name).casefold()


@dataclass(frozen=True)
class Column:
    name: str
    aliases: tuple[str, ...] = ()
    required: bool = False
    outranked_by: tuple[str, ...] = ()

    def places(self, folded_headings: Sequence[str]) -> list[int]:
        """Where the most preferred of this column's spellings stands."""
        for spelling in map(fold, (*self.outranked_by, self.name, *self.aliases)):
            if found := [place for place, heading in enumerate(folded_headings) if heading == spelling]:
                return found
        return []


@dataclass
class Reading:
    """One pass over one file: the columns wanted, and what was found to say about it."""

    file: str
    columns: Sequence[Column]
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    found: set[str] = field(default_factory=set)
    unread: dict[str, None] = field(default_factory=dict)
    taken: dict[str, str] = field(default_factory=dict)

    def complain(self, line: int | None, column: str, message: str, cure: str = "") -> None:
        self.problems.append(Problem(message, cure, self.file, line, column))

    def locate(self, headings: Sequence[str], line: int) -> list[int | None]:
        """The place of each wanted column among these headings."""
        folded = [fold(heading) for heading in headings]
        places: list[int | None] = []
        for column in self.columns:
            found = column.places(folded)
            if len(found) > 1:
                self.complain(line, column.name, "Two columns have this name.", "Rename or remove one.")
            if found:
                self.found.add(column.name)
                self.taken[headings[found[0]]] = column.name
            places.append(found[0] if found else None)
        self.unread |= {name: None for place, name in enumerate(headings) if place not in places and name.strip()}
        return places

    def require_columns(self, line: int | None) -> None:
        missing = [column for column in self.columns if column.required and column.name not in self.found]
        others = f" Columns that were not recognised: {listing(list(self.unread))}." if self.unread else ""
        if missing:
            raise Refused(
                Problem(
                    f"There is no such column.{others}",
                    f"Name one {' or '.join(map(repr, (column.name, *column.aliases[:2])))}.",
                    self.file,
                    line,
                    column.name,
                )
                for column in missing
            )


def quoted(value: str) -> str:
    """A value as a message shows it: short, on one line, with nothing invisible."""
    return repr(value if len(value) <= 60 else value[:59] + "…")


def listing(values: Sequence[str], most: int = 10) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return f"{shown} and {len(values) - most:,} more" if len(values) > most else shown
