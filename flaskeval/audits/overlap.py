"""How much of each text a corpus holds. Memory grows with the texts, never with the corpus."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from flaskeval.audits import ngrams
from flaskeval.audits.corpus import BREAK

LENGTH = 8
BATCH = 100_000  # Words.


@dataclass(frozen=True)
class Overlap:
    words: int
    shares: list[float | None]  # Of each text's n-grams. None for a text that is too short to have one.


def overlap_with(texts: Sequence[str], corpus: Iterable[list[str]]) -> Overlap:
    """A task's template is left out, unless a text has nothing else: finding it says nothing about one instance."""
    vocabulary: dict[str, int] = {}
    words = (ngrams.numbered(ngrams.WORDS.findall(ngrams.folded(text)), vocabulary) for text in texts)
    whole = [ngrams.distinct(ngrams.ngrams(each, LENGTH)) for each in words]
    template = ngrams.template_ngrams(whole)
    own = [rest if len(rest := each[~ngrams.among(each, template)]) else each for each in whole]
    wanted = ngrams.distinct(np.concatenate([np.zeros(0, np.uint64), *own]))
    found = np.zeros(len(wanted), bool)

    def search(numbers: list[int]) -> None:
        seen = np.sort(ngrams.ngrams(np.array(numbers, np.uint64), LENGTH))
        found[np.searchsorted(wanted, seen[ngrams.among(seen, wanted)])] = True

    read = 0
    batch: list[int] = []
    for piece in corpus:
        read += len(piece) - piece.count(BREAK)
        batch += [vocabulary.get(word, 0) for word in piece]
        if len(batch) >= BATCH:
            search(batch)
            batch = batch[1 - LENGTH :]
    search(batch)
    return Overlap(read, [float(found[np.searchsorted(wanted, each)].mean()) if len(each) else None for each in own])
