"""What every flaskeval command shares: a ready database, exit statuses and where output goes."""

from argparse import SUPPRESS, ArgumentTypeError
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

from django.core.management import BaseCommand, CommandError, CommandParser

from metadata.support.disk import refusing_when_full, whole_file
from metadata.support.errors import Refused
from metadata.support.events import record_export
from metadata.support.store import prepare_database

if TYPE_CHECKING:
    from annotation.models import Study

INPUT_REFUSED = 1
WRONG_USAGE = 2
RUN_UNFINISHED = 3
THRESHOLD_MISSED = 4


class Command(BaseCommand):
    needs_database = True
    requires_system_checks: list[str] = []

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **options)
        for action in parser._actions:
            if self.suppressed_base_arguments & set(action.option_strings):
                action.help = SUPPRESS
        return parser

    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.stderr.style_func = None
        try:
            with refusing_when_full():
                if self.needs_database:
                    prepare_database()
                output = super().execute(*args, **options)
                self.stdout.flush()  # It may be a file, whose last lines must not be lost in silence.
                return output
        except Refused as refusal:
            raise _Refusal(str(refusal), returncode=INPUT_REFUSED) from refusal

    def note(self, text: str) -> None:
        """Progress and warnings go to standard error, so that results can be piped."""
        self.stderr.write(text)

    def emit(
        self, chunks: Iterable[str], path: str | None = None, exports: str = "", study: "Study | None" = None
    ) -> None:
        """Write a result, as it is, to a file or else to standard output. The audit log gets what it `exports`."""
        with self._destination(path) as stream:
            if exports:
                record_export(exports, study=study, detail=Path(path or "").name)
            try:
                for chunk in chunks:
                    stream.write(chunk)
            finally:
                # If the reader has left, a half-read query must end before its connection does.
                if isinstance(chunks, Generator):
                    chunks.close()

    @contextmanager
    def _destination(self, path: str | None) -> Iterator[TextIO]:
        if not path:
            self.stdout.ending = ""
            yield cast(TextIO, self.stdout)
            return
        with whole_file(path) as file, TextIOWrapper(file, encoding="utf-8", newline="") as text:
            yield text


class _Refusal(CommandError):
    pass


# Django prints the class's name before the message.
_Refusal.__name__ = "Refused"


def comma_list(text: str) -> list[str]:
    return list(dict.fromkeys(part.strip() for part in text.split(",") if part.strip()))


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)
