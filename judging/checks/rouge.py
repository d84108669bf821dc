"""ROUGE-L, as the rouge-score package computes it without stemming.

That package fills a table cell by cell in Python, which is too slow for a whole study. The tests compare the two.
"""

import re

_WORD = re.compile("[a-z0-9]+")


def has_words(text: str) -> bool:
    return bool(_WORD.search(text.lower()))


def rouge_l(reference: str, response: str) -> float | None:
    """The F-measure of the longest common subsequence of words. None if the reference has no words to match."""
    wanted, given = _WORD.findall(reference.lower()), _WORD.findall(response.lower())
    return 2 * _longest_common(wanted, given) / (len(wanted) + len(given)) if wanted else None


def _longest_common(first: list[str], second: list[str]) -> int:
    """A row of the usual table is held as the bits of one integer (Hyyrö 2004)."""
    places: dict[str, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = every = (1 << len(first)) - 1
    for word in second:
        if matches := row & places.get(word, 0):
            row = ((row + matches) | (row - matches)) & every
    return len(first) - row.bit_count()
