"""How an import tells a terminal or a page how far it has come."""

from collections.abc import Sequence
from typing import Any, TextIO

from metadata.files import Source


class Progress:
    """Tells nobody; subclasses do."""

    def step(self, doing: str, done: int = 0, total: int = 0) -> None:
        """A total of 0 means that the step's length is not known."""

    def file_read(self, source: Source, rows: Sequence[Any]) -> None:
        """The rows as they were understood, before they are compared with what is stored."""


SILENT = Progress()


def in_words(doing: str, done: int, total: int) -> str:
    return f"{doing}: {done:,} of {total:,}" if total > 1 else f"{doing}…"


class TerminalProgress(Progress):
    """One line that rewrites itself and is gone at the end of the `with` block. Pipes and logs get nothing."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __enter__(self) -> "TerminalProgress":
        return self

    def __exit__(self, *_: object) -> None:
        self._show("")

    def step(self, doing: str, done: int = 0, total: int = 0) -> None:
        self._show("".join(filter(str.isprintable, in_words(doing, done, total)))[:79])

    def _show(self, line: str) -> None:
        if self._stream.isatty():
            self._stream.write(f"\r\x1b[K{line}")
            self._stream.flush()
