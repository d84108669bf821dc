from typing import Any

from django.core.management import CommandParser

from annotation.access import get_study
from flaskeval.accounts.models import User
from flaskeval.privacy.erasing import clear_traces, erase, erasure_plan
from flaskeval.privacy.mentions import Mentions, redact_mentions
from flaskeval.privacy.person import Person
from metadata.lib import commands
from metadata.lib.errors import Refused
from metadata.lib.names import named


class Command(commands.Command):
    help = "Erase a person's details. Their scores stay under a pseudonym, unless they withdraw. It asks first."

    def add_arguments(self, parser: CommandParser) -> None:
        either = parser.add_mutually_exclusive_group(required=True)
        either.add_argument("name", nargs="?", metavar="NAME", help="an account; with --study, a rater")
        either.add_argument("--traces", action="store_true", help="only clear what earlier erasures left behind")
        either.add_argument("--mentions", metavar="WORD", help="only list where typed texts hold this name")
        parser.add_argument("--study", help="erase the rater in this study alone, and keep any account")
        scores = parser.add_mutually_exclusive_group()
        scores.add_argument(
            "--withdraw", action="store_const", const=True, help="delete their scores too; the default if they asked so"
        )
        scores.add_argument(
            "--keep-scores", dest="withdraw", action="store_const", const=False, help="even if they asked otherwise"
        )
        parser.add_argument(
            "--redact", type=commands.comma_list, default=[], metavar="KEY,KEY", help="these mentions become [erased]"
        )
        self.add_confirmation(parser)

    def handle(self, *, name: str, study: str | None, withdraw: bool | None, redact: list[str], **options: Any) -> None:
        if options["traces"]:
            if not options["dry_run"] and (left := clear_traces()):
                raise Refused(left)
            return
        if options["mentions"] is not None:
            word, within = options["mentions"], get_study(study) if study else None
            if redact and not options["dry_run"]:
                self.note(redact_mentions(word, within, redact))
            self.stdout.write("\n".join(map(str, Mentions([word], within).listed())) or "There are no mentions.")
            return
        if study:
            person = Person.in_study(named(get_study(study).raters.all(), name, "rater"))
        else:
            person = Person.with_account(named(User.objects.all(), name, "account", "username"))
        if self.confirmed(erasure_plan(person, withdraw=withdraw), options):
            self.stdout.write(erase(person, withdraw=withdraw, redact=redact))
