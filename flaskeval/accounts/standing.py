"""Disabling and enabling a user, and changing their role."""

from django.db import transaction
from django.db.models import Q

from annotation.models import Assignment, Study
from annotation.panel.dealing import deal
from annotation.panel.slots import lock_panel
from flaskeval.accounts.invitations.models import Invitation
from flaskeval.accounts.models import User
from flaskeval.reports.studies.blindness import remember_sighted
from metadata.support.errors import Conflict, Problem
from metadata.support.events import Did, record

State = Assignment.State


@transaction.atomic
def change_user(user: User, *, role: str | None = None, disabled: bool | None = None) -> User:
    """What is None stays as it is."""
    # Locked in one order, so that two admins who remove each other at once take turns.
    admins = Q(role=User.Role.ADMIN) | Q(is_superuser=True)
    locked = list(User.objects.select_for_update(no_key=True).filter(admins | Q(pk=user.pk)).order_by("pk"))
    if user not in locked:
        raise Conflict(f"The account '{user}' has just been erased.")
    user.refresh_from_db()
    is_last = [each for each in locked if each.is_admin and each.is_active] == [user]
    if is_last and (disabled or role not in (None, User.Role.ADMIN)):
        raise Conflict(Problem(f"'{user}' is the only admin.", "Make someone else an admin first."))
    if role is not None and (role != user.role or user.is_superuser):
        _change_role(user, role)
    if disabled is not None and disabled == user.is_active:
        _switch(user, is_active=not disabled)
    return user


def _change_role(user: User, role: str) -> None:
    for study in Study.objects.filter(raters__user=user):
        remember_sighted(study)
    earlier, user.role, user.is_superuser = user.role, role, False
    user.save(update_fields=["role", "is_superuser"])
    # They have seen the links that they made, and could use them to take back what they have lost.
    if not user.is_admin:
        user.issued_links.all().delete()
        unused = Invitation.objects.filter(issued_by=user, accepted_as="")
        (unused.exclude(study__researchers=user) if user.is_researcher else unused).delete()
    record(Did.CHANGED, "the role of", person=user.username, detail=f"From {earlier} to {role}")


def _switch(user: User, *, is_active: bool) -> None:
    """Enabling ends every way in too, since a request that was under way at the disabling may have made one."""
    user.is_active, user.sign_in_epoch = is_active, user.sign_in_epoch + 1
    user.save(update_fields=["is_active", "sign_in_epoch"])
    for secrets in (user.tokens, user.sign_in_links, user.issued_links):
        secrets.all().delete()
    for study in Study.objects.filter(raters__user=user).order_by("pk"):
        lock_panel(study.pk)
        if not is_active:
            _release_slots(user, study)
        deal(study)
    Invitation.objects.filter(Q(issued_by=user) | Q(seat__user=user), accepted_as="").delete()
    record(Did.CHANGED, "the account", person=user.username, detail="Enabled" if is_active else "Disabled")


def _release_slots(user: User, study: Study) -> None:
    """As if their claims had run out, so their drafts wait for them wherever the slot stays free."""
    filling = Assignment.objects.filter(rater__user=user, rater__study=study, slot__isnull=False)
    filling.filter(state=State.DEALT).delete()
    filling.filter(state=State.HELD).update(state=State.EXPIRED, slot=None, expires_at=None)
