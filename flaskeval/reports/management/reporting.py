"""The options and the output that `report` and `agreement` share."""

from argparse import ArgumentTypeError
from typing import Any

from django.core.management import CommandParser

from flaskeval.reports.formats import FORMATS
from flaskeval.reports.report import Options, Report
from metadata.support.commands import Command


class ReportCommand(Command):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--format", choices=FORMATS, default="text", help="default: text")
        parser.add_argument("--output", metavar="PATH", help="write to this file, not to standard output")
        parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="seeds the intervals (default: 0)")

    def build(self, options: Options, arguments: dict[str, Any]) -> Report:
        raise NotImplementedError

    def handle(self, **arguments: Any) -> None:
        report = self.build(Options(seed=arguments["seed"]), arguments)
        self.emit([FORMATS[arguments["format"]].render(report).decode()], arguments["output"])
        if arguments["output"]:
            self.note(f"Wrote {arguments['output']}. {report.warning}".strip())


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"'{text}' is not a whole number of 0 or more")
    return int(text)
