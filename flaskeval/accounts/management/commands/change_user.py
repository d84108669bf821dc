from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.db import transaction

from flaskeval.accounts.models import User
from flaskeval.accounts.sso.identities import disconnect
from flaskeval.accounts.status import change_user, links_made_by
from flaskeval.accounts.throttle import unlock_user
from metadata.lib import commands
from metadata.lib.names import named


class Command(commands.Command):
    help = "Disable, enable or unlock a user, or change their role or address."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME", help="the user's name")
        parser.add_argument("--role", choices=User.Role.values, help="their new role")
        parser.add_argument("--email", metavar="ADDRESS", help="their new address, or '' for none")
        switch = parser.add_mutually_exclusive_group()
        switch.add_argument("--disable", action="store_true", help="end their sign-ins, tokens, links and claims")
        switch.add_argument("--enable", action="store_true", help="let their password work again")
        parser.add_argument("--unlock", action="store_true", help="forget the wrong passwords given for their name")
        parser.add_argument(
            "--disconnect", action="store_true", help="let the next single sign-on with their address join the account"
        )

    def handle(
        self,
        *,
        name: str,
        role: str | None,
        disable: bool,
        enable: bool,
        unlock: bool,
        email: str | None,
        **options: Any,
    ) -> None:
        if not (role or disable or enable or unlock or options["disconnect"] or email is not None):
            raise CommandError(
                "Give --role, --email, --disable, --enable, --unlock or --disconnect.", returncode=commands.WRONG_USAGE
            )
        user = named(User.objects.all(), name, "user", "username")
        with transaction.atomic():
            links = links_made_by(user)
            change_user(user, role=role, disabled=disable if disable or enable else None, email=email)
            if unlock:
                unlock_user(user)
            if options["disconnect"]:
                disconnect(user)
        remaining = set(links_made_by(user))
        for link in links:
            if link not in remaining:
                self.note(f"{link.what} no longer works.")
        state = "enabled" if user.is_active else "disabled"
        self.stdout.write(f"{name} ({user.role}) is {state}{' and unlocked' if unlock else ''}.")
