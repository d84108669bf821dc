from argparse import ArgumentParser
from typing import Any

from annotation.scores.importing import import_scores
from annotation.studies import get_study
from metadata.files.options import add_file_options, source_at
from metadata.support import commands


class Command(commands.Command):
    help = "Load a table of people's or judges' scores into a study."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="columns: instance, system, skill, rater, score, [kind, run]")
        parser.add_argument("--study", required=True)
        add_file_options(parser, scores=True)

    def handle(self, *, file: str, study: str, **options: Any) -> None:
        result = import_scores(source_at(file, options), get_study(study))
        for note in result.notes:
            self.note(note)
        self.stdout.write(str(result))
