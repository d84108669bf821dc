"""Bytes to text, for every reader. chardet names the encoding."""

import re
from collections.abc import Iterable

from metadata.lib.errors import Problem, Refused

# Unicode, and what Windows saves in each part of the world.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "big5hkscs", "cp949"),
)
_WESTERN = "cp1252"
_CLEAR_LEAD = 2  # Times the confidence in the next reading.
_EXCERPT_BYTES = 4096
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])[\x01-\x7f]{41,}+")
SAVE_AS_UTF8 = "Save the file as UTF-8."


def encoding_of(data: bytes, file: str, hint: str = SAVE_AS_UTF8) -> str:
    return encoding_of_pieces([data], file, hint)


def encoding_of_pieces(pieces: Iterable[bytes], file: str, hint: str) -> str:
    """Refuses a file that reads about as well in two encodings, unless the Western reading is the best."""
    import chardet

    excerpt = b""
    for piece in pieces:
        if len(excerpt := (excerpt + _excerpt(piece))[: _EXCERPT_BYTES + 1]) > _EXCERPT_BYTES:
            break
    ranking = chardet.detect_all(
        excerpt,
        ignore_threshold=True,
        max_bytes=_EXCERPT_BYTES,
        include_encodings=_CANDIDATES,
        compat_names=False,
        no_match_encoding=None,
    )
    readings: dict[str, tuple[str, float]] = {}
    for each in ranking:
        if name := each["encoding"]:
            readings.setdefault(excerpt.decode(name, "replace"), (name, each["confidence"]))
    if not readings:
        raise Refused(Problem("This is not text in a known encoding.", hint, file))
    (text, (best, confidence)), *others = readings.items()
    if not best.startswith("utf") and _is_damaged_utf8(excerpt):
        return "utf-8"  # Decoding then refuses it, and names the line.
    if others and text != excerpt.decode(_WESTERN, "replace") and confidence <= _CLEAR_LEAD * others[0][1][1]:
        shown = " or ".join(f"{name} ({_first_word(text)})" for text, (name, _) in [*readings.items()][:3])
        raise Refused(Problem(f"The file is not Unicode, and its encoding is unclear: {shown}.", hint, file))
    return "utf-8" if best == "ascii" else best


def as_text(data: bytes, file: str) -> str:
    encoding = encoding_of(data, file, SAVE_AS_UTF8)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise not_valid(error, encoding, file, SAVE_AS_UTF8) from None
    except (LookupError, ValueError):
        raise not_an_encoding(encoding, file) from None


def not_valid(error: UnicodeDecodeError, encoding: str, file: str, hint: str, first_line: int = 1) -> Refused:
    message = f"The byte 0x{error.object[error.start]:02x} is not valid in {encoding}."
    return Refused(Problem(message, hint, file, first_line + error.object.count(b"\n", 0, error.start)))


def not_an_encoding(name: str, file: str) -> Refused:
    return Refused(Problem(f"'{name}' is not a text encoding.", "Try utf-8, cp1252 or cp1251.", file))


def _is_damaged_utf8(data: bytes) -> bool:
    """One stray byte makes chardet name a code page, in which every other letter would be nonsense."""
    letters = [letter for letter in data.decode(errors="replace") if not letter.isascii()]
    return 0 < 2 * letters.count("\ufffd") <= len(letters)


def _excerpt(data: bytes) -> bytes:
    """What is not ASCII, with its neighbours. Amid much English, chardet would give those letters no weight."""
    if data.isascii() and b"\0" not in data:
        return b""
    return _LONG_ASCII.sub(_ends, data, count=_EXCERPT_BYTES // 20)[: _EXCERPT_BYTES + 1]


def _ends(run: re.Match[bytes]) -> bytes:
    """What stands on the same line as the letters before and after it."""
    data, (start, end) = run.string, run.span()
    return data[start : start + 20].partition(b"\n")[0] + b"\n" + data[end - 20 : end].rpartition(b"\n")[2]


def _first_word(text: str) -> str:
    word = re.search(r"[A-Za-z]{0,10}[^\0-\x7f]\w{0,10}", text)
    return repr(word[0] if word else "")
