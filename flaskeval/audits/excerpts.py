"""Shows where similar texts differ."""

from collections.abc import Sequence
from itertools import takewhile
from textwrap import shorten

AROUND = 14  # Words.


def excerpts(texts: Sequence[str]) -> list[tuple[str, str, str]]:
    """For each text: the end of the opening that all share, its own middle, and the start of the shared ending."""
    words = [text.split() for text in texts]
    start = _shared_opening(words)
    if all(len(each) == start for each in words):
        return [(shorten(text, 240, placeholder=" …"), "", "") for text in texts]
    end = _shared_opening([each[start:][::-1] for each in words])
    before = ["…"] * (start > AROUND) + words[0][max(0, start - AROUND) : start]
    after = words[0][len(words[0]) - end :][:AROUND] + ["…"] * (end > AROUND)
    middles = (_both_ends(" ".join(each[start : len(each) - end])) for each in words)
    return [(" ".join(before), middle, " ".join(after)) for middle in middles]


def _shared_opening(texts: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))))


def _both_ends(text: str) -> str:
    """The first difference is at its start, and the last at its end."""
    return f"{text[:70]} … {text[-70:]}" if len(text) > 160 else text
