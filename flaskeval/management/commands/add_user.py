import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.db import transaction

from flaskeval.accounts.models import User
from flaskeval.accounts.users import add_user, check_enabled, issue_sign_in_link, issue_token, set_password
from metadata.support import commands
from metadata.support.errors import Problem, Refused


class Command(commands.Command):
    help = "Add a user, and print a one-time sign-in link or an API token.\nFor a user who exists, it gives a new one."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--role", required=True, choices=User.Role.values)
        parser.add_argument("--password-stdin", action="store_true", help="read a password from standard input")
        parser.add_argument("--token", action="store_true", help="print a new API token, and nothing else")

    @transaction.atomic
    def handle(self, *, name: str, role: str, password_stdin: bool, token: bool, **_: Any) -> None:
        password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
        user = User.objects.filter(username=name).first()
        if user is None:
            user = add_user(name, role, password)
        elif user.role != role:
            raise Refused(Problem(f"'{name}' exists already, as {user.role}.", "`change_user` changes a role."))
        elif password is not None:
            check_enabled(user)
            set_password(user, password)

        if token:
            self.stdout.write(issue_token(user))
        elif password_stdin:
            self.stdout.write(f"{name} ({role}) can sign in with that password.")
        else:
            site = settings.FLASKEVAL_URL or "http://127.0.0.1:8000"
            self.stdout.write(f"{name} ({role}) can sign in once at {site}{issue_sign_in_link(user)}")
