"""Where other people's words may name someone. Only a person can tell `will` from Will, so these are only listed."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.hiding import alone, sweep
from annotation.models import (
    Assignment,
    FailureTag,
    GoldPreference,
    GoldScore,
    Item,
    Mark,
    Preference,
    Rater,
    Round,
    Score,
    Study,
)
from flaskeval.accounts.models import User
from flaskeval.cards.models import CardText
from flaskeval.privacy.frozen import Renaming, edit_frozen, resign_frozen
from flaskeval.reports.models import FrozenFile, FrozenReport
from flaskeval.reports.render.editing import UNREADABLE, Editor, spelled
from flaskeval.reports.render.escaping import printable
from judging.models import Seal
from metadata.jobs.keeping import forget_jobs
from metadata.lib.errors import Conflict, Problem
from metadata.lib.events import Did, Event, record
from metadata.lib.hiding import HIDDEN, hidden
from metadata.lib.plans import Mention
from metadata.models import Dataset, Instance


def vacuum() -> str:
    """Rewrites SQLite's file and empties its write-ahead log. Returns what is left to do, if anything."""
    if connection.vendor != "sqlite":
        return "PostgreSQL keeps old rows in its files until `VACUUM FULL`, and in any archived WAL."
    try:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            why = "it is being read" if cursor.fetchone()[0] else ""
    except DatabaseError as error:
        why = str(error)
    return why and f"The database's file may keep traces ({why}): run `flaskeval erase --traces` later."


ERASED = "[erased]"
_CHANGED = Problem("A text has just changed.", "List the mentions again.", field="redact")
EXCERPT = 60  # Characters on each side.
_LETTER = r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\U0003ffff]"  # Of a script with spaces between words.
_EDGE = rf"(?!(?<={_LETTER}){_LETTER}|(?<=\d\.)\d|(?<=\d)\.\d)"

# Each model's way to its study, and what its typed texts are called.
TYPED: dict[Any, tuple[str, dict[str, str]]] = {
    Assignment: ("rater__study", {"comment": "A comment", "skip_reason": "A skip's reason", "flag": "A flag"}),
    Score: ("rater__study", {"comment": "A score's comment"}),
    Preference: ("rater__study", {"comment": "A preference's comment"}),
    FailureTag: ("study", {"name": "A failure tag", "description": "A failure tag's description"}),
    Mark: ("rater__study", {"given_as": "A labeler's name for a failure tag"}),
    Rater: ("study", {"excluded_reason": "An exclusion's reason"}),
    Round: ("study", {"name": "A round's name"}),
    Item: ("study", {"quarantine_reason": "A quarantine's reason"}),
    GoldScore: ("criterion__item__study", {"reason": "A gold score's reason"}),
    GoldPreference: ("criterion__item__study", {"reason": "A gold preference's reason"}),
    Seal: ("study", {"sealed_by": "Who sealed it", "chosen_by": "Who chose the judge"}),
    Instance: ("dataset__studies", {"quarantine_reason": "A quarantine's reason"}),
    Dataset: ("studies", {"description": "The description", "source": "The source"}),
    Event: ("study_pk", {"detail": "The activity log", "actor": "A command's user in the activity log"}),
}
_OWNERS = {Instance: "dataset__name", Dataset: "name", Event: "study_name"}  # By default, the study's name.
_NOT_TYPED = {
    (Score, "comment"): Q(rater__kind=Rater.Kind.JUDGE, rater__imported=False),
    (Preference, "comment"): Q(rater__kind=Rater.Kind.JUDGE, rater__imported=False),
    (Event, "detail"): ~Q(did__in=[Did.IMPORTED, Did.EXPORTED, Did.EXCLUDED]),
    (Event, "actor"): ~Q(via=Event.Via.COMMAND),
}


def whole_words(spellings: Iterable[str], flags: int = re.IGNORECASE) -> re.Pattern[str]:
    """The longest first, never part of a word or of a number, and across the end of a line."""
    ordered = sorted(set(spellings), key=len, reverse=True)
    words = "|".join(r"\s+".join(map(re.escape, each.split())) for each in ordered if each.strip()) or "(?!)"
    return re.compile(rf"{_EDGE}(?:{words}){_EDGE}", flags)


def mention_of(match: re.Match[str], place: str, identity: object, excerpt: int = EXCERPT) -> Mention:
    text, (start, end) = match.string, match.span()
    key = hashlib.sha256(ascii((identity, start, end, text)).encode()).hexdigest()[:10]
    before = ("…" if start > excerpt else "") + text[max(0, start - excerpt) : start]
    after = text[end : end + excerpt] + ("…" if len(text) > end + excerpt else "")
    return Mention(key, *(printable(re.sub(r"\s+", " ", each)) for each in (place, before, match[0], after)))


Span = tuple[int, int]


@dataclass(frozen=True)
class _Text:
    identity: tuple[object, ...]
    place: str
    text: str
    redact: Callable[[list[Span]], object]


class Mentions:
    def __init__(
        self,
        names: Collection[str],
        study: Study | None = None,
        own: dict[Any, Q] | None = None,
        raters: Iterable[Rater] = (),
    ) -> None:
        """In one study, or everywhere. `own` selects, by model and field, the person's own rows."""
        self._study, self._own, self._raters = study, own or {}, {rater.study_id: rater for rater in raters}
        self._names = whole_words(names)
        known = {*User.objects.values_list("username", flat=True), *Rater.objects.values_list("name", flat=True)}
        # So that "kim" is not found in "kim.lee".
        self._any_name = whole_words([*names, *filter(self._names.search, known)])

    def listed(self) -> list[Mention]:
        return [mention for mention, _, _ in self._found()]

    def chosen(self, keys: Collection[str]) -> tuple[list[Callable[[], object]], int]:
        """What redacts them, to be called in a transaction, and how many are left. The search needs no lock."""
        found = {mention.key: (text, span) for mention, text, span in self._found()}
        if unknown := sorted(set(keys) - found.keys()):
            message = f"No mention has the key '{unknown[0][:20]}'. Its text may have changed."
            raise Conflict(Problem(message, "List the mentions again.", field="redact"))
        chosen: dict[_Text, list[Span]] = defaultdict(list)
        for text, span in map(found.__getitem__, set(keys)):
            chosen[text].append(span)
        redactions: list[Callable[[], object]] = [
            partial(text.redact, sorted(spans, reverse=True)) for text, spans in chosen.items()
        ]
        return redactions, len(found) - len(set(keys))

    def _found(self) -> Iterator[tuple[Mention, _Text, Span]]:
        for text in (*self._in_columns(), *self._in_cards(), *self._in_frozen_notes()):
            for match in self._any_name.finditer(text.text):
                if self._names.fullmatch(match[0]):
                    yield mention_of(match, text.place, text.identity), text, match.span()

    def _rows(self, model: Any, to_study: str) -> QuerySet[Any]:
        rows = model.objects.filter(**{to_study: self._study.pk} if self._study else {})
        if model in (GoldScore, GoldPreference):  # They are few, and SQLite would look for one on every criterion.
            rows = model.objects.filter(Exists(rows.filter(pk=OuterRef("pk"))))
        return rows.order_by("pk")

    def _in_columns(self) -> Iterator[_Text]:
        for model, (to_study, fields) in TYPED.items():
            for field, called in fields.items():
                rows = self._rows(model, to_study).exclude(**{field: ""})
                rows = rows.exclude(_NOT_TYPED.get((model, field), Q()) | self._own.get((model, field), Q()))
                for pk, owner, text in rows.values_list(
                    "pk", _OWNERS.get(model, f"{to_study}__name"), field
                ).iterator():
                    if self._names.search(text) and not (owner or "").startswith(HIDDEN):
                        place = f"{called}, in {owner}" if owner else called
                        yield _Text(
                            (model.__name__, pk, field), place, text, partial(_in_column, model, pk, field, text)
                        )

    def _in_cards(self) -> Iterator[_Text]:
        for card in self._rows(CardText, "study").exclude(hidden("study")).select_related("study"):
            for key, text in sorted(card.answers.items()):
                yield _Text(
                    ("card", card.pk, key), f"The card of {card.study}", text, partial(_in_card, card.pk, key, text)
                )

    def _in_frozen_notes(self) -> Iterator[_Text]:
        """Notes quote reasons and the names of rounds."""
        for file in (
            self._rows(FrozenFile, "report__study")
            .filter(~hidden("report__study"), format="json")
            .select_related("report__study")
        ):
            report, notes = file.report, []
            with suppress(*UNREADABLE):
                notes = [note for note in json.loads(file.content)["notes"] if self._names.search(note)]
            rater = self._raters.get(report.study_id)
            erasing = Renaming(rater, ERASED) if rater and notes else Editor()
            for note in notes:
                if erasing.words(note) == note:
                    place = f"The frozen report {report.name}, of {report.study}"
                    yield _Text(("frozen", report.pk), place, note, partial(_in_frozen, report.pk, note))


def redact_mentions(name: str, study: Study | None, keys: Collection[str]) -> str:
    """Apart from an erasure, such as after one."""
    with alone():
        sweep()
        redactions, _ = Mentions([name], study).chosen(keys)
        with transaction.atomic():
            for redaction in redactions:
                redaction()
            forget_jobs()
            record(Did.ERASED, "mentions of a name", study=study, detail=f"Mentions: {len(keys):,}")
    return f"Mentions erased: {len(keys):,}. {vacuum()}".strip()


def _without(text: str, spans: list[Span]) -> str:
    # Not the pseudonym: the sentence around it may say who that is.
    for start, end in spans:
        text = text[:start] + ERASED + text[end:]
    return text


def _in_column(model: Any, pk: int, field: str, text: str, spans: list[Span]) -> None:
    longest = model._meta.get_field(field).max_length
    if not model.objects.filter(pk=pk, **{field: text}).update(**{field: _without(text, spans)[:longest]}):
        raise Conflict(_CHANGED)
    if model is Seal:
        resign_frozen(Seal.objects.get(pk=pk))


def _in_card(pk: int, key: str, text: str, spans: list[Span]) -> None:
    card = CardText.objects.select_for_update().filter(pk=pk).first()
    if not card or card.answers.get(key) != text:
        raise Conflict(_CHANGED)
    card.answers[key] = _without(text, spans)
    card.save(update_fields=["answers"])


def _in_frozen(report_pk: int, note: str, spans: list[Span]) -> None:
    edit_frozen(FrozenReport.objects.get(pk=report_pk), _Redacting(note, spans))


class _Redacting(Editor):
    def __init__(self, note: str, spans: list[Span]) -> None:
        cuts = sorted([0, len(note), *(edge for span in spans for edge in span)])
        pieces = [spelled(note[start:end]) for start, end in pairwise(cuts)]
        gap = r"(?:\s|\{\})*"
        self._note = re.compile(
            "".join(f"(?:{each})" if n % 2 else f"({gap}{each}{gap})" for n, each in enumerate(pieces))
        )

    def words(self, text: str) -> str:
        match = self._note.fullmatch(text)
        return ERASED.join(match.groups()) if match else text
