from collections.abc import Callable
from typing import Any

from django.core.management import CommandError, CommandParser

from annotation.access import get_study
from flaskeval.privacy.deleting import delete, plan_of
from metadata.datasets.access import get_dataset
from metadata.lib import commands
from metadata.lib.names import named
from metadata.rubrics import get_rubric


class Command(commands.Command):
    help = "Delete a study, a dataset, a system, a judge or imported rater, or a rubric. It asks first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "kind", choices=["study", "dataset", "system", "rater", "rubric"], help="a judge is a rater"
        )
        parser.add_argument("name", metavar="NAME", help="its name")
        parser.add_argument("--study", help="the rater's")
        parser.add_argument("--dataset", metavar="D", help="the system's")
        self.add_confirmation(parser)

    def handle(self, *, kind: str, name: str, **options: Any) -> None:
        for needs, option in (("rater", "study"), ("system", "dataset")):
            if (kind == needs) != bool(options[option]):
                message = f"--{option} goes with `delete {needs}`, which needs it."
                raise CommandError(message, returncode=commands.WRONG_USAGE)
        if kind == "rubric" and "@" in name:
            raise CommandError("A rubric goes with all its versions. Name none.", returncode=commands.WRONG_USAGE)
        finders: dict[str, Callable[[str], Any]] = {
            "study": get_study,
            "dataset": get_dataset,
            "system": lambda name: named(get_dataset(options["dataset"]).systems.all(), name, kind),
            "rater": lambda name: named(get_study(options["study"]).raters.all(), name, kind),
            "rubric": get_rubric,
        }
        target = finders[kind](name)
        if self.confirmed(plan_of(target), options):
            self.stdout.write(delete(target))
