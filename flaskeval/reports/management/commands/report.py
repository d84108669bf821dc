from typing import Any

from django.core.management import CommandParser

from annotation.studies import get_study
from flaskeval.reports.management.reporting import ReportCommand
from flaskeval.reports.report import Options, Report
from flaskeval.reports.studies import report_on_study


class Command(ReportCommand):
    help = "Report on a study: agreement among labelers, judges against labelers, and each system's scores."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", metavar="STUDY")
        super().add_arguments(parser)

    def build(self, options: Options, arguments: dict[str, Any]) -> Report:
        return report_on_study(get_study(arguments["study"]), options)
