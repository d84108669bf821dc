from typing import Any

from django.core.management import CommandParser

from annotation.studies import get_study
from judging.judges import Order, estimate, start_judge
from judging.run_commands import RunCommand, add_run_arguments
from metadata.support.commands import positive_int


class Command(RunCommand):
    help = "Have a model score a study's responses. Run it again to do what is missing."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("study")
        add_run_arguments(parser)
        add("--name", default="", metavar="JUDGE", help="the judge's name in reports (default: the model's)")
        add("--repeats", type=positive_int, metavar="N", help="times to score each response (default: 1)")
        add("--temperature", type=float, metavar="T", help="default: 0, or 1 with repeats")
        add("--prose", action="store_true", help="do not ask for structured output")

    def handle(self, *_: Any, **options: Any) -> None:
        study, order = get_study(options["study"]), Order.picked_from(options)
        if options["dry_run"]:
            self.show_estimate(estimate(study, order))
        else:
            self.run_in_foreground(lambda: start_judge(study, order).run)
