"""What a reply states, before anyone asks whether it is a score."""

import re
import unicodedata
from dataclasses import dataclass, field

NOT_APPLICABLE = r"(?:n\s?/\s?a|n\.a\.?|na|not\s+applicable)"
_SCORE = re.compile(r"([-+]?\d{1,9})(?:\.0+)?(?:\s*(?:/|out of)\s*(\d{1,9})(?:\.0+)?)?(?:\s*points?)?", re.IGNORECASE)
# "4 (fair)" and "N/A - nothing to check". With a digit, the remark could be a second score or another scale.
_REMARK = re.compile(r"(?<=[\w.])(?: \(| [-–—] )(?!or\b)[^\W\d][^\d]*+$")
_STATED_SCALE = re.compile(r"(?:\d ?(?:-|–|to) ?|out of |/ ?)(\d+)")
_BLANK = re.compile("[\0-\x08\x0e-\x1f\x7f\u034f\u115f\u1160\u3164\ufe00-\ufe0f]")


class Unreadable(Exception):
    """The reply holds no usable result. The message says why."""


@dataclass
class Block:
    """One attempt at a verdict: a dictionary, or a series of labelled lines."""

    start: int
    end: int
    values: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    is_remark: bool = False


def visible(text: str) -> str:
    """Without invisible characters, and with full-width digits and punctuation made plain."""
    text = _BLANK.sub("", text).replace("\r\n", "\n")
    if text.isascii():
        return text
    return "".join(
        unicodedata.normalize("NFKC", c) if "\uff01" <= c <= "\uff5e" or c.isspace() else c
        for c in text
        if unicodedata.category(c) != "Cf"
    )


def folded(text: str) -> str:
    """The same for spellings that differ only in case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", visible(text).casefold())


def on_stated_scale(value: str, heading: str) -> str:
    """Under "Score (1-10)", a 4 is 4/10."""
    top = _STATED_SCALE.search(heading)
    return f"{value.strip('* ')}/{top[1]}" if top and re.fullmatch(r"[\d.* ]+", value) else value


def score_of(value: str, scale: range) -> int | None:
    """The whole score that the value states, or None for N/A."""
    bare = visible(value).strip(" \t\n*_`'\"“”‘’")  # noqa: RUF001
    bare = _REMARK.sub("", re.sub(r"\((out of \d+)\)", r"\1", bare[:500].replace("**", "")))
    if re.fullmatch(NOT_APPLICABLE, bare, re.IGNORECASE):
        return None
    stated = _SCORE.fullmatch(bare)
    if stated and int(stated[1]) in scale and int(stated[2] or scale[-1]) == scale[-1]:
        return int(stated[1])
    raise Unreadable(f"'{bare[:40]}' is neither a whole score from {scale[0]} to {scale[-1]} nor N/A")
