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
_ARTICLE = re.compile(r"\Athe (?=[^\W\d_])")


def plain(text: str) -> str:
    """One spelling of each character, and single spaces."""
    return " ".join(normalize("NFC", text).translate(_PLAIN).split())


def normalised(text: str) -> str:
    text = _FINAL_STOP.sub("", plain(text).lower()).rstrip()
    for opening, closing in _WRAPPERS:
        inner = text[len(opening) : -len(closing)]
        if text.startswith(opening) and text.endswith(closing) and inner and closing not in inner:
            text = _FINAL_STOP.sub("", inner.strip())
    return _ARTICLE.sub("", text)


def matches(reference: str, response: str) -> bool:
    return normalised(reference) == normalised(response)
