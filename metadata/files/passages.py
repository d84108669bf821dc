"""An instance's context, which a retrieval system gives as a list of passages."""

import re
from typing import Any

from metadata.files import cells
from metadata.files.cells import BadCell
from metadata.files.columns import Reading, fold
from metadata.files.json_rows import Nested

_TEXT_KEYS = ("text", "content", "page_content", "passage", "passage_text")
_SHAPE = 'Give it as one string, or as a list such as ["First passage", {"title": "...", "text": "Second"}].'
_STRING = "|".join(rf"{mark}(?:[^{mark}\\]|\\.)*+{mark}" for mark in "'\"")


def read_context(reading: Reading, cell: str | None) -> str:
    """A text as it is written; a list as its passages, numbered in their order so that raters can tell them apart."""
    if isinstance(cell, Nested):
        found = cells.structure(cell)
        passages = [_passage(each) for each in (found if isinstance(found, list) else [found])]
        if None in passages:
            raise BadCell(f"Passage {passages.index(None) + 1} has no text.", _SHAPE)
    else:
        # CSV holds a list as text. But a list of words, or one under `input`, is likelier what the task is about.
        found = _listed(written := cells.text(cell))
        if not isinstance(found, list) or "input" in (fold(h) for h, to in reading.taken.items() if to == "context"):
            return written
        passages = [_passage(each) for each in found]
        if None in passages or (passages and not any(_is_prose(each or "") for each in passages)):
            return written
    reading.note("contexts that are lists are read as numbered passages.")
    kept = filter(None, passages)
    return cells.text("\n\n".join(f"[{number}] {passage}" for number, passage in enumerate(kept, 1)))


def _listed(written: str) -> Any:
    if not re.match(r"""\s*\[\s*['"{\]]""", written):
        return None
    # numpy prints a list without commas, which Python would read as one joined string.
    if re.fullmatch(rf"\s*\[(?:\s*+(?:{_STRING}))++\s*\]\s*", written):
        written = f"[{', '.join(re.findall(_STRING, written))}]"
    return cells.structure(written)


def _passage(given: Any) -> str | None:
    if isinstance(given, dict):
        text = next((given[key] for key in _TEXT_KEYS if isinstance(given.get(key), str)), None)
        title = given.get("title")
        given = f"{title}\n{text}" if text and title and isinstance(title, str) else text
    return given.strip() if isinstance(given, str) else None


def _is_prose(passage: str) -> bool:
    return len(passage.split()) > 2 or len(passage) > 20  # Some scripts have no spaces.
