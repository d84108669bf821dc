"""Hiding the names that give a system away."""

import re
from collections.abc import Sequence

MASK = "[name]"


def term_pattern(terms: Sequence[str]) -> re.Pattern[str]:
    """Matches any of the terms as whole words, in any case, the longest first."""
    choices = "|".join(re.escape(term) for term in sorted(terms, key=len, reverse=True))
    return re.compile(rf"(?<!\w)(?:{choices})(?!\w)", re.IGNORECASE)


def masked(text: str, terms: Sequence[str]) -> str:
    return term_pattern(terms).sub(MASK, text) if terms else text
