"""Erasing a person's details while their verdicts stay under a pseudonym; or, if they withdraw, with these too."""

import secrets
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import OperationalError, transaction
from django.db.models import F, Q

from annotation.assignments.allocation import allocate
from annotation.assignments.slots import lock_panel
from annotation.assignments.vacancies import hand_back_work
from annotation.failures.tags import forget_wording
from annotation.hiding import alone, sweep
from annotation.models import Assignment, Preference, Rater, Score, Study
from flaskeval.accounts.invitations.crowd import crowd_links_known_to
from flaskeval.accounts.models import ApiToken, User
from flaskeval.accounts.status import ADMINS, no_admin_without
from flaskeval.accounts.throttle import forget_tries
from flaskeval.ops.backups.making import kept_folder
from flaskeval.privacy.deleting import refill_slots
from flaskeval.privacy.frozen import REASON_WITHHELD, frozen_notes, rename_in_frozen, resign_frozen
from flaskeval.privacy.mentions import ERASED, vacuum
from flaskeval.privacy.person import Person
from flaskeval.reports.data.study.blindness import remember_sighted
from judging.models import Alignment, Jury, Run, Seal
from metadata.importing.uploads.staging import folder_of
from metadata.jobs.keeping import cancel_jobs_of, forget_jobs
from metadata.jobs.work import Result, commit, remember, step
from metadata.lib.errors import Conflict, Problem
from metadata.lib.events import Did, Event, record
from metadata.lib.plans import DeletionPlan
from metadata.lib.sql import delete_rows, large_page_cache

OUT_OF_REACH = "Earlier backups, exports and server logs are out of reach: delete those yourself."
PSEUDONYM = "anon-"


def erasure_plan(person: Person, *, withdraw: bool | None = None) -> DeletionPlan:
    raters, withdraw = person.raters, person.withdraws(withdraw)
    work = Assignment.objects.filter(rater__in=raters)
    given = {
        "scores": Score.objects.filter(rater__in=raters),
        "preferences": Preference.objects.filter(rater__in=raters),
    }
    counts = {noun: verdicts.count() for noun, verdicts in given.items()}
    written = [work.exclude(**{field: ""}) for field in ("comment", "skip_reason", "flag")]
    goes = {
        **(counts if withdraw else {}),
        "accounts, with their sign-ins": len(person.accounts),
        "API tokens": ApiToken.objects.filter(user__in=person.accounts).count(),
        "places on panels" if withdraw else "names in studies": len(raters),
        "participant ids": sum(bool(rater.participant_id) for rater in raters),
        "background answers": sum(len(rater.background or ()) for rater in raters),
        "comments, flags and skips' reasons": sum(
            rows.count() for rows in (*written, *(each.exclude(comment="") for each in given.values()))
        ),
        "drafts": work.exclude(draft={}).count(),
        "invitations": person.invitations().count(),
        "unused invitations that they made": person.links_issued().count(),
    }
    verb = "Erase" if not withdraw else "Delete"
    noun = "the details and work of" if withdraw else "the details of"
    notes, obstacles = list(_notes(person, counts, withdraw)), list(_obstacles(person))
    asked = f"They asked on {person.request.at:%Y-%m-%d} {person.request.what}." if person.request else ""
    if asked and withdraw != person.withdraws(None):
        asked += " This is not what they asked for."
    return DeletionPlan(
        verb, noun, person.name, goes, notes, obstacles, request=asked, mentions=person.mentions().listed()
    )


def _notes(person: Person, counts: dict[str, int], withdraw: bool) -> Iterator[str]:
    if person.raters:
        studies = ", ".join(f"'{rater.study}'" for rater in person.raters)
        kept = " and ".join(f"{count:,} {noun}" for noun, count in counts.items() if count) or "work"
        if withdraw:
            yield f"Their slots in {studies} reopen, figures change, and the report says that someone withdrew."
            juries = Jury.objects.filter(rater__study__in=[rater.study_id for rater in person.raters])
            for name, place in juries.order_by("pk").values_list("rater__name", "rater__study__name"):
                yield f"Jury '{name}' in '{place}' keeps its weights until it is fitted again."
        else:
            yield f"In {studies}, their {kept} will stay under a random pseudonym. No figure changes."
        yield "If they are still to be paid, download the panel's hours first."
    yield from frozen_notes(person.raters, withdraw=withdraw)
    aligned = set(Alignment.objects.values_list("study", flat=True))
    for rater in person.raters:
        if rater.study_id in aligned:
            yield (
                f"A judge was aligned in '{rater.study}'. No copy of their comments was kept for that, but the "
                "guidelines that a model wrote from them stay, and so do the mean scores that it was tested against."
            )
        if rater.user and not person.account:
            yield f"Their account, '{rater.user}', stays, and no longer leads to this work. An admin can erase it."
    if person.account:
        for study in Study.objects.filter(raters__name=person.name, raters__user=None, raters__kind=Rater.Kind.HUMAN):
            yield f"Study '{study}' has a rater of this name with no account. If that is them, erase it there too."
        if person.account.identities.exists():
            yield "A digest of their id at the identity provider stays, by which single sign-on turns them away."
        for link in crowd_links_known_to(person.account):
            yield f"They may know the crowd link of '{link.study}', which works until it is replaced."
    if copies := len(list(kept_folder().glob("*"))):
        yield f"The data folder's backups/ has copies from before an upgrade or a restore: {copies:,}."
    yield OUT_OF_REACH


def _obstacles(person: Person) -> Iterator[Problem]:
    if any(rater.kind != Rater.Kind.HUMAN for rater in person.raters):
        yield Problem(f"'{person.name}' is a judge, and has no personal details.", "Delete it instead.")
    if person.account and (problem := no_admin_without(person.account)):
        yield problem


def erase(person: Person, *, withdraw: bool | None = None, redact: Collection[str] = ()) -> str:
    """`redact` has the keys of the plan's mentions that mean them."""
    # Random: one made from the name would let whoever has the study's secret check a guess.
    pseudonym, withdraw = PSEUDONYM + secrets.token_hex(4), person.withdraws(withdraw)
    folders = [str(folder_of(user.pk)) for user in person.accounts]
    with alone():
        sweep()
        step("Looking for mentions")
        redactions, left = person.mentions().chosen(redact)
        done = "Their details and their work are deleted." if withdraw else "Their details are erased."
        stays = f"Their work stays, as {pseudonym}." if person.raters and not withdraw else ""
        mentions = f"Possible mentions that were left as they are: {left:,}." if left else ""
        message = " ".join(filter(None, (done, stays, mentions)))
        step("Erasing")
        with large_page_cache(), transaction.atomic():
            _erase_rows(person, pseudonym, redactions, withdraw=withdraw)
            remember(folders=folders)
            commit(Result(told := f"{message} {OUT_OF_REACH}", data={"detail": told}))
        return " ".join(filter(None, (message, clear_files(folders), OUT_OF_REACH)))


def clear_files(folders: Collection[str]) -> str:
    """After an erasure: their uploads, and the traces in the database's file. Returns what is left to do."""
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    step("Clearing traces from the database's file")
    left = vacuum()
    with suppress(OperationalError):  # On a full disk. It is then only done once more.
        remember(folders=None)
    return left


def _erase_rows(person: Person, pseudonym: str, redactions: Iterable[Callable[[], object]], *, withdraw: bool) -> None:
    _lock(person)
    if problems := list(_obstacles(person)):
        raise Conflict(problems)
    for redaction in redactions:
        redaction()
    forget_jobs()
    cancel_jobs_of(person.accounts)
    delete_rows(person.invitations())
    delete_rows(person.links_issued())
    entries = Event.objects.filter(person.entries())
    entries.filter(did=Did.EXCLUDED).update(detail=REASON_WITHHELD)
    entries.update(person=pseudonym)
    for rater in person.raters:
        rename_in_frozen(rater, pseudonym, withdraw=withdraw)
        forget_wording(rater, ERASED)
        (_withdraw if withdraw else _rename)(rater, pseudonym)
    if person.account:
        # First, since they may be the one who does it, and the entry must then lose their name too.
        record(Did.ERASED, "the account", person=pseudonym)
        _rename_deeds(person, pseudonym)
        _close_accounts(person.accounts)


def _lock(person: Person) -> None:
    """A job keeps its refusal, so these name nobody who is gone."""
    if person.account:
        # As in changing a role, so that two admins who remove each other at once take turns.
        locked = User.objects.select_for_update(no_key=True).filter(ADMINS | Q(pk=person.account.pk)).order_by("pk")
        if person.account not in locked:
            raise Conflict("Someone has just erased this person.")
    for rater in sorted(person.raters, key=lambda rater: rater.study_id):
        lock_panel(rater.study_id)
        if not Rater.objects.filter(pk=rater.pk, name=rater.name).exists():
            raise Conflict("Someone has just erased or deleted this labeler.")
        rater.refresh_from_db()
    if set(Person.of(person.account or person.raters[0]).raters) != set(person.raters):
        raise Conflict(Problem(f"'{person.name}' has just joined a study.", "Look again at what would go."))


def _rename(rater: Rater, pseudonym: str) -> None:
    """What the figures rest on stays: times, an opt-out, an exclusion, and that they could see the systems."""
    study = rater.study
    remember_sighted(study)
    hand_back_work(rater)
    rater.assignments.update(comment="", draft={})
    for field in ("skip_reason", "flag"):
        rater.assignments.exclude(**{field: ""}).update(**{field: ERASED})
    study.kind.model.objects.filter(rater=rater).exclude(comment="").update(comment="")
    Rater.objects.filter(pk=rater.pk).update(
        name=pseudonym,
        erased=True,
        user=None,
        on_panel=False,
        participant_id="",
        background=None,
        domains=[],
        excluded_reason=rater.excluded_reason and REASON_WITHHELD,
    )
    allocate(study)
    record(Did.ERASED, "the details of the labeler", study=study, person=pseudonym)


def _withdraw(rater: Rater, pseudonym: str) -> None:
    study, kind = rater.study, rater.study.kind
    given = kind.model.objects.filter(rater=rater).count()
    delete_rows(Rater.objects.filter(pk=rater.pk))
    Study.objects.filter(pk=study.pk).update(withdrawals=F("withdrawals") + 1)
    refill_slots(study)
    detail = f"They withdrew their consent. {kind.plural.capitalize()} deleted: {given:,}"
    record(Did.ERASED, "the details and work of the labeler", study=study, person=pseudonym, detail=detail)


def _rename_deeds(person: Person, pseudonym: str) -> None:
    Event.objects.filter(actor__in=person.usernames).exclude(via=Event.Via.COMMAND).update(actor=pseudonym)
    for did in ("Paused", "Cancelled"):
        runs = Run.objects.filter(pause_reason__in=[f"{did} by {name}." for name in person.usernames])
        runs.update(pause_reason=f"{did} by {pseudonym}.")
    signed = set()
    for field in ("sealed_by", "chosen_by"):
        theirs = list(person.seals(field).values_list("pk", flat=True))
        Seal.objects.filter(pk__in=theirs).update(**{field: pseudonym})
        signed.update(theirs)
    for seal in Seal.objects.filter(pk__in=signed):
        resign_frozen(seal)


def clear_traces() -> str:
    """Of people who are erased already. Returns what is left to do, if anything."""
    sweep()
    with transaction.atomic():
        for seal in Seal.objects.filter(Q(sealed_by__startswith=PSEUDONYM) | Q(chosen_by__startswith=PSEUDONYM)):
            resign_frozen(seal)
    return vacuum()


def _close_accounts(accounts: list[User]) -> None:
    ids = {str(user.pk) for user in accounts}
    theirs = [each.pk for each in Session.objects.all() if each.get_decoded().get(SESSION_KEY) in ids]
    Session.objects.filter(pk__in=theirs).delete()
    for user in accounts:
        forget_tries(user)
    User.objects.filter(pk__in=ids).delete()
