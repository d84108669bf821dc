"""A file's name and bytes, and how they become text."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, Self

from metadata.files.limits import MOST_BYTES
from metadata.support.errors import Problem, Refused

WIDE = ("raters", "skills")
_TOO_LARGE = f"The file holds more than {MOST_BYTES // 2**20} MB.", "Split it into several."

# The UTF-32 marks come first because they begin with the UTF-16 ones.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Office document",
    b"PAR1": "a Parquet file",
    b"%PDF": "a PDF",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"BZh91AY": "packed with bzip2",
}


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes = field(repr=False)
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # Our column's name to the file's; "" to read none.
    sheet: str | None = None
    wide: str | None = None  # One of WIDE, or None to go by the column names.
    given: Mapping[str, str] = field(default_factory=dict)  # A value for every row, such as the system or rater.
    judges: tuple[str, ...] = ()  # Raters who are judges, for a table that has no `kind` column.

    @classmethod
    def from_path(cls, path: str | Path, encoding: str | None = None, **options: Any) -> Self:
        try:
            with Path(path).open("rb") as file:
                if os.fstat(file.fileno()).st_size > MOST_BYTES:
                    raise Refused(Problem(*_TOO_LARGE, str(path)))
                return cls(str(path), file.read(MOST_BYTES + 1), encoding, **options)
        except FileNotFoundError:
            raise Refused(Problem("There is no such file.", "Check the path.", str(path))) from None
        except OSError as error:
            raise Refused(Problem(f"The file cannot be read: {error.strerror}.", file=str(path))) from None

    @property
    def stem(self) -> str:
        """The name without folders or extension. The .5 of gpt-3.5 is no extension."""
        return re.sub(r"(\.[a-z]{3,6})?(\.gz)?$", "", PurePath(self.name).name, flags=re.IGNORECASE)

    def refusal(self, message: str, cure: str = "", line: int | None = None) -> Refused:
        return Refused(Problem(message, cure, self.name, line))

    def decode(self) -> tuple[str, list[str]]:
        """The text, and a note if its encoding had to be assumed."""
        text, _, notes = self.text_of(self.unpacked())
        return text, notes

    def text_of(self, data: bytes) -> tuple[str, str, list[str]]:
        """The unpacked bytes as text, with their encoding and any note."""
        for start, kind in _NOT_TEXT.items():
            if data.startswith(start):
                raise self.refusal(f"This is {kind}.", "Save the table as CSV, JSON Lines or xlsx.")
        encoding = self.encoding or _unicode_encoding(data)
        notes = []
        if encoding is None:
            encoding = "cp1252"
            notes.append(
                f"{self.name} is not Unicode, so it was read as Windows-1252. "
                "If letters look wrong, name its encoding (--encoding)."
            )
        try:
            return data.decode(encoding).lstrip("\ufeff"), encoding, notes
        except UnicodeDecodeError as error:
            raise self.refusal(
                f"The byte 0x{data[error.start]:02x} is not valid in {encoding}.",
                "Save the file as UTF-8, or name its encoding (--encoding).",
                data.count(b"\n", 0, error.start) + 1,
            ) from None
        except (LookupError, ValueError):
            raise self.refusal(f"'{encoding}' is not a text encoding.", "Try utf-8, cp1252 or shift_jis.") from None

    def unpacked(self) -> bytes:
        if len(self.data) > MOST_BYTES:
            raise self.refusal(*_TOO_LARGE)
        if not self.data.startswith(b"\x1f\x8b"):
            return self.data
        try:
            # Measured first, with nothing kept, so that a small file cannot fill the memory.
            with gzip.GzipFile(fileobj=io.BytesIO(self.data)) as file:
                while file.read(2**20):
                    if file.tell() > MOST_BYTES:
                        raise self.refusal(*_TOO_LARGE)
                file.rewind()
                return file.read()
        except (OSError, EOFError, zlib.error):
            raise self.refusal("The gzip file is damaged or cut short.", "Fetch it again.") from None


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def _unicode_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Tables begin with ASCII, whose other byte is zero in UTF-16.
    if len(data) >= 4 and data[1:4:2] == b"\0\0" and all(data[0:4:2]):
        return "utf-16-le"
    if len(data) >= 4 and data[0:4:2] == b"\0\0" and all(data[1:4:2]):
        return "utf-16-be"
    if data.isascii():
        return "utf-8"
    valid = data.decode("utf-8", "ignore")
    bad_bytes = len(data) - len(valid.encode())
    good_letters = len(valid) - len(valid.encode("ascii", "ignore"))
    # UTF-8 with a few damaged bytes is still UTF-8: another encoding would garble every good letter.
    return "utf-8" if good_letters >= bad_bytes else None
