"""Taking a labeler's name out of frozen reports, which are finished files and cannot be made again."""

import csv
import html
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator

from django.utils import timezone

from annotation.models import Rater
from flaskeval.removal.mentions import is_telling, whole_words
from flaskeval.reports.formats import FORMATS
from flaskeval.reports.formats.as_markdown import markdown_text
from flaskeval.reports.formats.common import printable
from flaskeval.reports.formats.tex_text import tex
from flaskeval.reports.models import FrozenFile, FrozenReport
from flaskeval.reports.results.report import Options
from flaskeval.reports.studies.building import pseudonyms_in
from flaskeval.reports.studies.cache import kept_report
from flaskeval.reports.studies.freezing import SCORES
from metadata.files.formulas import guard
from metadata.models import Event

REASON_WITHHELD = "Erased with their details."
_STRINGS = "xl/sharedStrings.xml"  # All the text of a workbook.


def frozen_notes(seats: list[Rater], *, withdraw: bool) -> Iterator[str]:
    """Finding which files would go takes a study's whole report, so that is done only where there is one such study."""
    counts = Counter(FrozenReport.objects.filter(study__raters__in=seats).values_list("study", flat=True))
    affected = [seat for seat in seats if counts[seat.study_id]]
    loses = "their name and their rows" if withdraw else "their name"
    for seat in affected:
        yield f"Frozen reports of '{seat.study}' ({counts[seat.study_id]:,}) lose {loses}, and keep their figures."
    stays = "The frozen scores stay, and `flaskeval agreement` gives their figures."
    if len(affected) > 1:
        yield (
            "If the name is also one of a report's own words, such as 'alpha', the frozen files that hold it go. "
            f"The page that erases them from one study says which. {stays}"
        )
    elif affected and (unsafe := FrozenReports(affected[0]).unsafe):
        labels = ", ".join(each.label for key, each in FORMATS.items() if key in unsafe)
        yield (
            f"The name cannot be told from the report's own words, so frozen files of these formats go: {labels}. "
            + stays
        )


class FrozenReports:
    """Those of one labeler's study."""

    def __init__(self, seat: Rater) -> None:
        self.seat, self.study = seat, seat.study
        self.unsafe = self._unsafe_formats() if self.study.frozen_reports.exists() else set()

    def _unsafe_formats(self) -> set[str]:
        """Where the name is also one of the report's own words, such as "alpha", no search can tell the two apart."""
        if not is_telling(self.seat.name):
            return set()
        nameless, name = kept_report(self.study, Options(pseudonyms=True)), _spelled({self.seat.name})

        def texts() -> dict[str, str]:
            return {key: _text_of(key, each.render(nameless.report)) for key, each in FORMATS.items()}

        return {key for key, text in nameless.once("texts", texts).items() if name.search(text)}

    def rename(self, pseudonym: str, *, withdraw: bool) -> None:
        """Call it while the labeler still has their name."""
        seat = self.seat
        names = {seat.name, pseudonyms_in(self.study)[seat.name]}
        exclusions = Event.objects.filter(study_pk=self.study.pk, did=Event.Did.EXCLUDED, person=seat.name)
        reasons = {seat.excluded_reason, *exclusions.values_list("detail", flat=True)} - {""}
        others = {*self.study.raters.values_list("name", flat=True), *self.study.systems.values_list("name", flat=True)}
        # Other names match too, and stay, so that "ann" is not found in "ann-2".
        telling = set(filter(is_telling, names))
        pattern, theirs = _spelled(telling | others), _spelled(telling)
        reason = _spelled({f"{seat.name}. Reason: {' '.join(each.split())}" for each in reasons})

        def renamed(text: str) -> str:
            text = reason.sub(f"{pseudonym}. Reason: {REASON_WITHHELD}", text)
            return pattern.sub(lambda match: pseudonym if theirs.fullmatch(match[0]) else match[0], text)

        for report in self.study.frozen_reports.all():
            changed = False
            for file in report.files.all():
                if file.format == SCORES:
                    changed |= _store(file, _table_without(file.content, names, None if withdraw else pseudonym))
                elif file.format not in self.unsafe:
                    changed |= _store(file, _rewritten(file.format, file.content, renamed))
                elif theirs.search(_text_of(file.format, file.content)):
                    file.delete()
                    changed = True
            if changed:
                _stamp(report, str if self.unsafe else renamed, withdraw)


def _stamp(report: FrozenReport, renamed: Callable[[str], str], withdraw: bool) -> None:
    loss = "A labeler's rows were deleted" if withdraw else "A labeler's name was replaced"
    stamp = ["Erasure", f"{loss} on {timezone.now():%Y-%m-%d}. The figures and the digest are as they were frozen."]
    report.facts = [*([label, renamed(fact)] for label, fact in report.facts), stamp]
    report.save(update_fields=["facts"])


def _spelled(texts: set[str]) -> re.Pattern[str]:
    """As any of the formats writes them."""
    return whole_words(
        spelling
        for text in texts
        for each in (text, printable(text))
        for spelling in (
            *(each, html.escape(each), html.escape(each, quote=False), each.replace('"', '""')),
            *(json.dumps(each)[1:-1], json.dumps(each, ensure_ascii=False)[1:-1], tex(each)),
            *(markdown_text(each), markdown_text(f"x{each}")[1:]),  # At the start of a line, and within one.
        )
    )


def _store(file: FrozenFile, content: bytes) -> bool:
    if content == file.content:
        return False
    file.packed = zlib.compress(content)
    file.save(update_fields=["packed"])
    return True


def _text_of(format_name: str, content: bytes) -> str:
    return (zipfile.ZipFile(io.BytesIO(content)).read(_STRINGS) if format_name == "xlsx" else content).decode()


def _rewritten(format_name: str, content: bytes, renamed: Callable[[str], str]) -> bytes:
    text = _text_of(format_name, content)
    if (new := renamed(text)) == text:
        return content
    if format_name != "xlsx":
        return new.encode()
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w") as book:
        for member in old.infolist():
            book.writestr(member, new.encode() if member.filename == _STRINGS else old.read(member))
    return file.getvalue()


def _table_without(content: bytes, names: set[str], pseudonym: str | None) -> bytes:
    """Their rows get the pseudonym, or go if there is none."""
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    rater, kind, cells = header.index("rater"), header.index("kind"), set(map(guard, names))
    theirs = [row for row in rows if row[rater] in cells and row[kind] == Rater.Kind.HUMAN]
    if not theirs:
        return content
    for row in theirs:
        row[rater] = pseudonym or ""
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([header, *(row for row in rows if row[rater])])
    return file.getvalue().encode()
