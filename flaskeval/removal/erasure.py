"""Erasing a person's details while their verdicts stay under a pseudonym; or, if they withdraw, with these too."""

import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import F, Q, QuerySet

from annotation.models import (
    Assignment,
    Item,
    KnownPreference,
    KnownScore,
    Preference,
    Rater,
    Round,
    Score,
    Study,
)
from annotation.panel.dealing import deal
from annotation.panel.members import hand_back_work
from annotation.panel.slots import lock_panel
from annotation.verdicts import kind_of
from flaskeval.accounts.invitations.models import Invitation
from flaskeval.accounts.models import ApiToken, User
from flaskeval.accounts.throttle import forget_tries
from flaskeval.cards.models import CardText
from flaskeval.removal.deleting import refill_slots
from flaskeval.removal.frozen import REASON_WITHHELD, FrozenReports, frozen_notes
from flaskeval.removal.mentions import ERASED, Mentions
from flaskeval.removal.residue import clear_residue
from flaskeval.reports.studies.blindness import remember_sighted
from judging.models import Run, Seal
from metadata.models import Event, Instance
from metadata.support.bulk import delete_rows
from metadata.support.errors import Conflict, Problem
from metadata.support.events import Did, record
from metadata.support.plans import Plan
from metadata.uploads.staging import folder_of

OUT_OF_REACH = "Earlier backups, exports and server logs are out of reach: delete those yourself."
_ADMINS = Q(role=User.Role.ADMIN) | Q(is_superuser=True)


@dataclass
class Person:
    """An account with all its seats, or one rater of one study."""

    name: str
    seats: list[Rater]
    account: User | None = None

    @classmethod
    def with_account(cls, user: User) -> "Person":
        return cls(user.username, list(user.raters.select_related("study", "user").order_by("study")), user)

    @classmethod
    def in_study(cls, rater: Rater) -> "Person":
        return cls(rater.name, [rater])

    @cached_property
    def accounts(self) -> list[User]:
        """With those that a crowd participant left behind on losing a session."""
        if self.account is None:
            return []
        crowd = [seat for seat in self.seats if seat.participant_id]
        names = [
            *(seat.name for seat in crowd),
            *Invitation.objects.filter(seat__in=crowd).values_list("accepted_as", flat=True),
        ]
        return [self.account, *User.objects.filter(username__in=names, role=User.Role.LABELER, raters=None)]

    def names_in(self, seat: Rater) -> set[str]:
        return {seat.name, *([seat.user.username] if seat.user else [])}

    def invitations(self) -> QuerySet[Invitation]:
        usernames = [user.username for user in self.accounts]
        theirs = Q(seat__in=self.seats) | Q(accepted_as__in=usernames) | Q(name__in=usernames, accepted_as="")
        for seat in self.seats:
            names = self.names_in(seat)
            theirs |= Q(study=seat.study) & (Q(accepted_as__in=names) | Q(name__in=names, accepted_as=""))
        return Invitation.objects.filter(theirs)

    def details(self) -> set[str]:
        """What they may have been called in a sentence."""
        found = set(self.invitations().values_list("name", flat=True))
        for user in [*self.accounts, *(seat.user for seat in self.seats if seat.user)]:
            found |= {user.username, user.email, user.get_full_name()}
        return {*found, *(text for seat in self.seats for text in (seat.name, seat.participant_id))} - {""}


def erasure_plan(person: Person, *, withdraw: bool = False) -> Plan:
    seats = person.seats
    work = Assignment.objects.filter(rater__in=seats)
    given = {"scores": Score.objects.filter(rater__in=seats), "preferences": Preference.objects.filter(rater__in=seats)}
    counts = {noun: verdicts.count() for noun, verdicts in given.items()}
    written = [work.exclude(**{field: ""}) for field in ("comment", "skip_reason", "flag")]
    goes = {
        **(counts if withdraw else {}),
        "accounts, with their sign-ins": len(person.accounts),
        "API tokens": ApiToken.objects.filter(user__in=person.accounts).count(),
        "places on panels" if withdraw else "names in studies": len(seats),
        "participant ids": sum(bool(seat.participant_id) for seat in seats),
        "background answers": sum(len(seat.background or ()) for seat in seats),
        "comments, flags and skips' reasons": sum(
            rows.count() for rows in (*written, *(each.exclude(comment="") for each in given.values()))
        ),
        "drafts": work.exclude(draft={}).count(),
        "invitations": person.invitations().count(),
    }
    verb = "Erase" if not withdraw else "Delete"
    noun = "the details and work of" if withdraw else "the details of"
    return Plan(verb, noun, person.name, goes, list(_notes(person, counts, withdraw)), list(_obstacles(person)))


def _notes(person: Person, counts: dict[str, int], withdraw: bool) -> Iterator[str]:
    if person.seats:
        studies = ", ".join(f"'{seat.study}'" for seat in person.seats)
        kept = " and ".join(f"{count:,} {noun}" for noun, count in counts.items() if count) or "work"
        if withdraw:
            yield f"Their slots in {studies} reopen, figures change, and the report says that someone withdrew."
        else:
            yield f"In {studies}, their {kept} will stay under a random pseudonym. No figure changes."
        yield "If they are still to be paid, download the panel's hours first."
    yield from frozen_notes(person.seats, withdraw=withdraw)
    for seat in person.seats:
        if seat.user and not person.account:
            yield f"Their account, '{seat.user}', stays, and no longer leads to this work. An admin can erase it."
    if person.account:
        for study in Study.objects.filter(raters__name=person.name, raters__user=None, raters__kind=Rater.Kind.HUMAN):
            yield f"Study '{study}' has a rater of this name with no account. If that is them, erase it there too."
    yield OUT_OF_REACH


def _obstacles(person: Person) -> Iterator[Problem]:
    if any(seat.kind != Rater.Kind.HUMAN for seat in person.seats):
        yield Problem(f"'{person.name}' is a judge, and has no personal details.", "Delete it instead.")
    if person.account and person.account.is_admin:
        admins = User.objects.filter(_ADMINS, is_active=True)
        if not admins.exclude(pk=person.account.pk).exists():
            yield Problem(f"'{person.name}' is the only admin.", "Add another one first.")


def erase(person: Person, *, withdraw: bool = False) -> str:
    """The pseudonym is random. One made from the name would let whoever has the study's secret check a guess."""
    pseudonym = f"anon-{secrets.token_hex(4)}"
    # Before the transaction, since this may build a report.
    frozen = {seat.pk: FrozenReports(seat) for seat in person.seats}
    folders = [folder_of(user) for user in person.accounts]
    with transaction.atomic():
        _lock(person)
        if problems := list(_obstacles(person)):
            raise Conflict(problems)
        mentions = Mentions(person.details())
        delete_rows(person.invitations())
        for seat in person.seats:
            names = person.names_in(seat)
            frozen[seat.pk].rename(pseudonym, withdraw=withdraw)
            (_withdraw if withdraw else _rename)(seat, pseudonym)
            _clear_mentions(mentions, names, pseudonym, seat.study)
        if person.account:
            # First, since they may be the one who does it, and the entry must then lose their name too.
            record(Did.ERASED, "the account", person=pseudonym)
            _clear_mentions(mentions, {user.username for user in person.accounts}, pseudonym)
            _close_accounts(person.accounts)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    done = "Their details and their work are deleted." if withdraw else "Their details are erased."
    stays = f"Their work stays, as {pseudonym}." if person.seats and not withdraw else ""
    return " ".join(filter(None, (done, stays, clear_residue(), OUT_OF_REACH)))


def _lock(person: Person) -> None:
    if person.account:
        # As in changing a role, so that two admins who remove each other at once take turns.
        locked = User.objects.select_for_update(no_key=True).filter(_ADMINS | Q(pk=person.account.pk)).order_by("pk")
        if person.account not in locked:
            raise Conflict(f"Someone has just erased '{person.name}'.")
    for seat in person.seats:
        lock_panel(seat.study_id)
        if not Rater.objects.filter(pk=seat.pk, name=seat.name).exists():
            raise Conflict(f"Someone has just erased or deleted '{seat}'.")
        seat.refresh_from_db()
    if person.account and set(person.account.raters.all()) != set(person.seats):
        raise Conflict(Problem(f"'{person.name}' has just joined a study.", "Look again at what would go."))


def _rename(seat: Rater, pseudonym: str) -> None:
    """What the figures rest on stays: times, an opt-out, an exclusion, and that they could see the systems."""
    study = seat.study
    remember_sighted(study)
    hand_back_work(seat)
    seat.assignments.update(comment="", draft={})
    for field in ("skip_reason", "flag"):
        seat.assignments.exclude(**{field: ""}).update(**{field: ERASED})
    kind_of(study).model.objects.filter(rater=seat).exclude(comment="").update(comment="")
    Rater.objects.filter(pk=seat.pk).update(
        name=pseudonym,
        erased=True,
        user=None,
        on_panel=False,
        participant_id="",
        background=None,
        domains=[],
        excluded_reason=seat.excluded_reason and REASON_WITHHELD,
    )
    deal(study)
    record(Did.ERASED, "the details of the labeler", study=study, person=pseudonym)


def _withdraw(seat: Rater, pseudonym: str) -> None:
    study, kind = seat.study, kind_of(seat.study)
    given = kind.model.objects.filter(rater=seat).count()
    delete_rows(Rater.objects.filter(pk=seat.pk))
    Study.objects.filter(pk=study.pk).update(withdrawals=F("withdrawals") + 1)
    refill_slots(study)
    detail = f"They withdrew their consent. {kind.plural.capitalize()} deleted: {given:,}"
    record(Did.ERASED, "the details and work of the labeler", study=study, person=pseudonym, detail=detail)


def _clear_mentions(mentions: Mentions, names: set[str], pseudonym: str, study: Study | None = None) -> None:
    """In one study, or everywhere."""

    def rows(model: Any, lookup: str) -> QuerySet:
        return model.objects.filter(**{lookup: study.pk} if study else {})

    events = rows(Event, "study_pk")
    # Elsewhere than in a study that they labeled, a rater of this name may be someone else.
    theirs = events.filter(person__in=names)
    if not study:
        theirs = theirs.exclude(study_pk__in=Rater.objects.filter(name__in=names).values("study"))
    theirs.filter(did=Did.EXCLUDED).update(detail=REASON_WITHHELD)
    theirs.update(person=pseudonym)
    if not study:
        events.filter(actor__in=names).exclude(via=Event.Via.COMMAND).update(actor=pseudonym)
        for field in ("sealed_by", "chosen_by"):
            Seal.objects.filter(**{f"{field}__in": names}).update(**{field: pseudonym})
        mentions.clear(Run.objects.all(), "pause_reason")
    mentions.clear(events, "detail")
    mentions.clear(rows(Rater, "study"), "excluded_reason")
    mentions.clear(rows(Round, "study"), "name")
    mentions.clear(rows(Item, "study"), "quarantine_reason")
    mentions.clear(rows(Instance, "dataset__studies"), "quarantine_reason")
    for known in (KnownScore, KnownPreference):
        mentions.clear(rows(known, "criterion__item__study"), "reason")
    for field in ("comment", "skip_reason", "flag"):
        mentions.clear(rows(Assignment, "rater__study"), field)
    for card in rows(CardText, "study"):
        if (answers := {key: mentions.without(text) for key, text in card.answers.items()}) != card.answers:
            CardText.objects.filter(pk=card.pk).update(answers=answers)


def _close_accounts(accounts: list[User]) -> None:
    ids = {str(user.pk) for user in accounts}
    theirs = [each.pk for each in Session.objects.all() if each.get_decoded().get(SESSION_KEY) in ids]
    Session.objects.filter(pk__in=theirs).delete()
    for user in accounts:
        forget_tries(user)
    User.objects.filter(pk__in=ids).delete()
