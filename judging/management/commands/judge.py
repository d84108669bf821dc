import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management import CommandParser

from annotation.studies import get_study
from judging.judges import Estimate, Order, estimate, start_judge
from judging.models import Call, Judge, Run
from judging.runs import DEFAULT_CONCURRENCY, Progress, current_calls, pause_run, progress
from judging.workers import embedded_worker
from metadata.support import commands
from metadata.support.commands import RUN_UNFINISHED, positive_int

POLL_SECONDS = 0.2
SECONDS_BETWEEN_COUNTS = 1
SECONDS_BETWEEN_LOG_LINES = 5


class Command(commands.Command):
    help = "Have a model score a study's responses. Run it again to do what is missing."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("study")
        add("--model", required=True, help="as the endpoint names it")
        add("--name", default="", metavar="JUDGE", help="the judge's name in reports (default: the model's)")
        add("--repeats", type=positive_int, metavar="N", help="times to score each response (default: 1)")
        add("--temperature", type=float, metavar="T", help="default: 0, or 1 with repeats")
        add("--concurrency", type=positive_int, metavar="N", help=f"calls at once (default: {DEFAULT_CONCURRENCY})")
        add("--max-tokens", type=positive_int, metavar="N", help="the longest reply; can be raised later")
        add("--prose", action="store_true", help="do not ask for structured output")
        add("--endpoint-moved", action="store_true", help="the judge's model is now at another OPENAI_BASE_URL")
        add("--dry-run", action="store_true", help="show the number of calls and a sample prompt; send nothing")

    def handle(self, *_: Any, **options: Any) -> None:
        study = get_study(options["study"])
        order = Order(**{name: options[name] for name in Order.__dataclass_fields__})
        if options["dry_run"]:
            self.emit(_dry_run(estimate(study, order)))
            return
        with _interruptions() as interrupted:
            judge = start_judge(study, order)
            if judge.run.state == Run.State.RUNNING:
                self.note(f"Judging with {judge.run.model} at {judge.run.address}. Ctrl-C pauses.")
                with embedded_worker(only_run=judge.run_id):
                    self._follow(judge.run_id, interrupted)
        self._sum_up(judge, progress(judge.run_id))

    def _follow(self, run_id: int, interrupted: threading.Event) -> None:
        on_terminal = self.stderr.isatty()
        said: set[str] = set()
        now, counted, shown = progress(run_id), 0.0, 0.0
        while now.is_active:
            if interrupted.is_set():
                interrupted.clear()
                pause_run(run_id, "Interrupted at the command line.")
                self.note("\nPausing once the calls in flight are saved. Ctrl-C again leaves without them.")
            for news in _news(now):
                if news not in said:
                    said.add(news)
                    self.note(f"\r\033[K{news}" if on_terminal else news)
            if on_terminal:
                self.stderr.write(f"\r\033[K{_status(now)}", ending="")
                self.stderr.flush()
            elif time.monotonic() - shown >= SECONDS_BETWEEN_LOG_LINES:
                shown = time.monotonic()
                self.note(_status(now))
            time.sleep(POLL_SECONDS)
            has_stopped = not Run.objects.filter(pk=run_id, state=Run.State.RUNNING).exists()
            if has_stopped or time.monotonic() - counted >= SECONDS_BETWEEN_COUNTS:
                now, counted = progress(run_id), time.monotonic()
        if on_terminal:
            self.stderr.write("\r\033[K", ending="")
        for news in _news(now):
            if news not in said:
                self.note(news)

    def _sum_up(self, judge: Judge, end: Progress) -> None:
        tokens = f"{end.run.prompt_tokens:,} prompt and {end.run.completion_tokens:,} reply tokens"
        self.stdout.write(f"{judge}: {end.done:,} of {end.total:,} calls scored, with {tokens}.")
        failed = current_calls().filter(run=end.run, state=Call.State.FAILED)
        for outcome, count in end.failures.items():
            example = failed.filter(outcome=outcome).values_list("detail", flat=True).first()
            self.note(f"{count:,} failed, {outcome}. For example: {example}")
        if end.run.state == Run.State.PAUSED:
            self.note(f"Paused. {end.run.pause_reason} Run the same command to resume.")
        elif end.can_retry:
            self.note(f"Run the same command to try {end.can_retry:,} of the failed calls again.")
        if end.run.state != Run.State.FINISHED or end.failed:
            raise SystemExit(RUN_UNFINISHED)


@contextmanager
def _interruptions() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event. A second ends the process, which the leases make safe."""
    interrupted = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def on_signal(*_: Any) -> None:
        interrupted.set()
        for number in signals:
            signal.signal(number, signal.SIG_DFL)

    handlers = {number: signal.signal(number, on_signal) for number in signals}
    try:
        yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _status(now: Progress) -> str:
    waiting = f"; waiting {now.seconds_to_wait} s for the rate limit" if now.seconds_to_wait else ""
    return f"{now.done:,} of {now.total:,} scored, {now.failed:,} failed, {now.in_flight} in flight{waiting}"


def _news(now: Progress) -> Iterator[str]:
    yield from now.run.adaptations
    if now.seconds_to_wait:
        yield "The endpoint's rate limit was reached; waiting as it asks."
    if now.lacks_worker:
        yield "No worker is running, or the broker is down. Start one with `celery -A flaskeval.celery worker`."


def _dry_run(plan: Estimate) -> Iterator[str]:
    yield f"{plan.calls:,} calls, with about {plan.prompt_tokens:,} prompt tokens. Nothing was sent.\n"
    for message in plan.sample.messages if plan.sample else ():
        yield f"\n--- sample prompt: {message['role']} ---\n{message['content']}\n"
