"""Finding a name in running text."""

import re
from collections.abc import Iterable

from django.db.models import QuerySet

ERASED = "[erased]"


def is_telling(name: str) -> bool:
    """A name such as "a" or "12" identifies nobody in a sentence, and replacing it would garble the sentence."""
    return not name.isascii() or len(name) > (4 if re.fullmatch(r"[\d.,-]+", name) else 1)


def whole_words(spellings: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """The longest first, never part of a word or of a number, and across the end of a line."""
    ordered = sorted(set(spellings), key=len, reverse=True)
    words = "|".join(r"\s+".join(map(re.escape, each.split())) for each in ordered if each.strip()) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?<!\d\.)(?:{words})(?![^\W_])", flags)


class Mentions:
    def __init__(self, details: Iterable[str]) -> None:
        self._pattern = whole_words(filter(is_telling, details), re.IGNORECASE)

    def without(self, text: str) -> str:
        # Not the pseudonym: the sentence around it may say who that is.
        return self._pattern.sub(ERASED, text)

    def clear(self, rows: QuerySet, field: str) -> None:
        for pk, text in list(rows.exclude(**{field: ""}).values_list("pk", field)):
            if (cleared := self.without(text)) != text:
                rows.model.objects.filter(pk=pk).update(**{field: cleared})
