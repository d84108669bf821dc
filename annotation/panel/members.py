"""Who is on a panel."""

from collections.abc import Iterable, Sequence

from django.contrib.auth import get_user_model
from django.db import transaction

from annotation.models import Rater, Study
from annotation.panel.dealing import deal
from annotation.panel.slots import lock_panel
from metadata.support.access import User
from metadata.support.errors import Problem, Refused


def users_named(names: Sequence[str], role: str = "labeler") -> list[User]:
    found = {user.username: user for user in get_user_model().objects.filter(username__in=names)}
    if unknown := [name for name in names if name not in found]:
        cure = "Add them with `flaskeval add_user {} --role {}`."
        raise Refused(Problem(f"There is no user '{name}'.", cure.format(name, role)) for name in unknown)
    return [found[name] for name in names]


@transaction.atomic
def add_labelers(study: Study, users: Iterable[User]) -> list[Rater]:
    """Put users on the panel. Scores imported under a user's name are taken to be theirs."""
    lock_panel(study.pk)
    raters = []
    for user in users:
        rater = study.raters.filter(user=user).first() or study.raters.filter(name=user.username).first()
        rater = rater or Rater(study=study, name=user.username, kind=Rater.Kind.HUMAN)
        if rater.kind != Rater.Kind.HUMAN or rater.simulated:
            raise Refused(Problem(f"'{rater}' names a judge or a simulated rater here.", "Use another account."))
        rater.user, rater.on_panel = user, True
        rater.save()
        raters.append(rater)
    deal(study)
    return raters
