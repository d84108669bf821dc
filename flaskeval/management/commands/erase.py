from typing import Any

from django.core.management import CommandParser

from annotation.studies import get_study
from flaskeval.accounts.models import User
from flaskeval.removal.erasure import Person, erase, erasure_plan
from flaskeval.removal.finding import named
from flaskeval.removal.residue import clear_residue
from metadata.support import commands
from metadata.support.errors import Refused


class Command(commands.Command):
    help = "Erase a person's details. Their scores stay under a pseudonym, unless they withdraw. It asks first."

    def add_arguments(self, parser: CommandParser) -> None:
        either = parser.add_mutually_exclusive_group(required=True)
        either.add_argument("name", nargs="?", metavar="NAME", help="an account; with --study, a rater")
        either.add_argument("--traces", action="store_true", help="only clear SQLite's file of what is already gone")
        parser.add_argument("--study", help="erase the rater in this study alone, and keep any account")
        parser.add_argument("--withdraw", action="store_true", help="they withdraw consent: delete their scores too")
        self.add_confirmation(parser)

    def handle(self, *, name: str, study: str | None, withdraw: bool, **options: Any) -> None:
        if options["traces"]:
            if not options["dry_run"] and (left := clear_residue()):
                raise Refused(left)
            return
        if study:
            person = Person.in_study(named(get_study(study).raters.all(), name, "rater"))
        else:
            person = Person.with_account(named(User.objects.all(), name, "account", "username"))
        if self.confirmed(erasure_plan(person, withdraw=withdraw), options):
            self.stdout.write(erase(person, withdraw=withdraw))
