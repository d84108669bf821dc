"""Exact match, after a normalisation that leaves digits, signs, symbols and accents as they are."""

import re
from unicodedata import normalize

# Not NFKC, which would make 22 of 2².
_PLAIN = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {
    ord(odd): ord(plain) for odd, plain in zip("\u2212\u2018\u2019\u201c\u201d", "-''\"\"", strict=True)
}
_WRAPPERS = (("**", "**"), ("`", "`"), ('"', '"'), ("'", "'"), ("「", "」"), ("«", "»"))
# An ellipsis and a factorial are no ends of sentences.
_FINAL_STOP = re.compile(r"(?:(?<=[^.])[.。।]|(?<=[^\W\d_]{2})!)\Z")
_ARTICLE = re.compile(r"the (?=[^\W\d_])")


def plain(text: str) -> str:
    """One spelling of each character, and single spaces."""
    return " ".join((text if text.isascii() else normalize("NFC", text).translate(_PLAIN)).split())


def normalised(text: str) -> str:
    text = _without_stop(plain(text).lower())
    for opening, closing in _WRAPPERS:
        inner = text[len(opening) : -len(closing)]
        if text.startswith(opening) and text.endswith(closing) and inner and closing not in inner:
            text = _without_stop(inner.strip())
    return text[4:] if _ARTICLE.match(text) else text


def _without_stop(text: str) -> str:
    return text[:-1].rstrip() if _FINAL_STOP.search(text[-3:]) else text


def matches(reference: str, response: str) -> bool:
    return normalised(reference) == normalised(response)
