"""What the commands that start a judge share."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from django.core.management import CommandParser

from annotation.models import Study
from judging.judges.examples import MOST_EXAMPLES
from judging.judges.starting import JudgeOptions, warnings_on
from judging.models import Run
from judging.runs.commands import RunCommand, add_run_arguments
from metadata.files import Source
from metadata.files.encodings import as_text
from metadata.lib.commands import positive_int
from metadata.lib.errors import Problem, Refused


def add_judge_arguments(parser: CommandParser, model_required: bool = True) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help="the study's name")
    add_run_arguments(parser, model_required)
    add("--name", default="", metavar="JUDGE", help="in reports (default: the model's, with any other protocol)")
    add("--repeats", type=positive_int, metavar="N", help="times to judge each response or pair (default: 1)")
    add("--temperature", type=float, metavar="T", help="default: 0, or 1 with repeats")
    add("--prose", action="store_true", help="do not ask for structured output")
    add = parser.add_argument_group("part of the study").add_argument
    add("--panel-sample", action="store_true", help="only what people have scored, or the panel will")
    add("--subset", default="", metavar="NAME", help="only the instances in this subset")
    add("--first", type=positive_int, metavar="N", help="only the first N instances, in the study's random order")


def add_protocol_arguments(parser: CommandParser) -> None:
    add = parser.add_argument_group("protocol").add_argument
    add("--skill-agnostic", action="store_true", help="one overall score, copied to each skill")
    add("--no-reference", action="store_true", help="do not show the reference answer")
    add("--no-reasons", action="store_true", help="ask for verdicts alone")
    add("--no-levels", action="store_true", help="do not show the level descriptions")
    add("--weighted", action="store_true", help="weight scores by their probabilities; needs logprobs")
    add("--template", dest="template_file", metavar="FILE", help="a prompt of your own, with {placeholders}")
    add("--guidelines", action="store_true", help="show the panel's guidelines")
    add("--examples", type=positive_int, metavar="N", help=f"show up to {MOST_EXAMPLES} responses that people scored")


class JudgeCommand(RunCommand):
    def options_from(self, study: Study, given: dict[str, Any]) -> JudgeOptions:
        path = given.get("template_file")
        options = JudgeOptions.picked_from(given | {"template": "" if path is None else _template(path)})
        for warning in warnings_on(study, options):
            self.note(f"Warning: {warning}")
        return options

    def follow_in_turn(self, steps: Iterable[Callable[[], Run]]) -> bool:
        """Failed calls do not stop the next run; a pause does. True if every call succeeded."""
        is_complete = True
        for start in steps:
            end = self.follow(start)
            if end.run.state != Run.State.FINISHED:
                self.note("To go on with the whole set, run the same command again.")
                return False
            is_complete &= end.is_complete
        return is_complete


def _template(path: str) -> str:
    text = re.sub(r"\r\n?", "\n", as_text(Source.from_path(path).unpacked(), path)).strip()
    if not text:
        raise Refused(Problem("The template is empty.", "It needs at least {instruction} and {response}.", path))
    return text
