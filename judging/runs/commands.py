"""What the command of any run shares: its arguments, its dry run, and following it in the foreground."""

import signal
import threading
import time
from argparse import BooleanOptionalAction
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management import CommandParser

from judging.llm.prices import money
from judging.models import Call, Run
from judging.runs import full_disk
from judging.runs.control import pause_run
from judging.runs.estimates import RunEstimate, RunPlan
from judging.runs.jobs import JOBS
from judging.runs.options import DEFAULT_CONCURRENCY
from judging.runs.progress import RunProgress, current_calls, duration, progress
from judging.runs.tasks import embedded_worker
from metadata.lib import commands, outboxes
from metadata.lib.commands import RUN_UNFINISHED, positive_int

POLL_SECONDS = 0.2
SECONDS_BETWEEN_COUNTS = 2
SECONDS_BETWEEN_LOG_LINES = 5
SECONDS_FOR_ROOM = 60


def add_run_arguments(parser: CommandParser, model_required: bool = True) -> None:
    """The fields of RunOptions, and --dry-run."""
    add = parser.add_argument
    add("--model", required=model_required, default="", help="as the endpoint names it")
    add("--dry-run", action="store_true", help="show calls, tokens, cost and a sample prompt; send nothing")
    add_limit_arguments(parser)


def add_limit_arguments(parser: CommandParser) -> None:
    add = parser.add_argument_group("endpoint and limits").add_argument
    add("--endpoint", default="", metavar="NAME", help="as named by FLASKEVAL_ENDPOINT_NAME_URL")
    add("--endpoint-moved", action="store_true", help="the same model is now at another address")
    add("--concurrency", type=positive_int, metavar="N", help=f"calls at once (default: {DEFAULT_CONCURRENCY})")
    add("--requests-per-minute", type=positive_int, metavar="N", help="across all workers (default: no limit)")
    add("--input-price", type=float, metavar="PRICE", help="of a million input tokens")
    add("--output-price", type=float, metavar="PRICE", help="of a million output tokens")
    add("--spending-cap", type=float, metavar="AMOUNT", help="pause before the run's total passes this")
    add("--batch", action=BooleanOptionalAction, help="use the Batch API: half the price, results within a day")
    add("--max-tokens", type=positive_int, metavar="N", help="the longest reply; can be raised later")


class RunCommand(commands.Command):
    def carry_out(self, plan: RunPlan, dry_run: bool) -> None:
        if dry_run:
            self.show_estimate(plan.estimate())
        else:
            self.run_in_foreground(plan.start)

    def show_estimate(self, plan: RunEstimate) -> None:
        lines = [f"{plan.calls:,} calls. Nothing was sent.\n"]
        lines += [f"{name}: {value}\n" for name, value in plan.facts.items()]
        for role, text in plan.sample.texts if plan.sample else ():
            lines.append(f"\n--- sample prompt: {role} ---\n{text}\n")
        self.emit(lines)

    def run_in_foreground(self, start: Callable[[], Run]) -> None:
        """Start a run and stay until it ends. Leaves with status 3 unless every call succeeded."""
        if not self.follow(start).is_complete:
            raise SystemExit(RUN_UNFINISHED)

    def follow(self, start: Callable[[], Run]) -> RunProgress:
        """As run_in_foreground, for a command that goes on afterwards."""
        with _interruptions() as interrupted:
            run = start()
            if run.state == Run.State.RUNNING or run.open_batch:
                self.note(f"Run {run.pk}: {run.model} at {run.address}. Ctrl-C pauses.")
                with embedded_worker(only_run=run.pk):
                    self._watch(run.pk, interrupted)
                    if partner := JOBS[run.job].partner(run):  # It may have a call in flight.
                        self._watch(partner.pk, interrupted)
        end = progress(run.pk)
        self.sum_up(end)
        outboxes.send_before_leaving()
        return end

    def _watch(self, run_id: int, interrupted: threading.Event) -> None:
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
                self.stderr.write(f"\r\033[K{status_line(now)}", ending="")
                self.stderr.flush()
            elif time.monotonic() - shown >= SECONDS_BETWEEN_LOG_LINES:
                shown = time.monotonic()
                self.note(status_line(now))
            if (full_disk.seconds_waited(run_id) or 0) > SECONDS_FOR_ROOM:
                self.note("\nThe disk is still full. Make room and run the command again, to do what is missing.")
                raise SystemExit(RUN_UNFINISHED)
            time.sleep(POLL_SECONDS)
            has_stopped = not Run.objects.filter(pk=run_id, state=Run.State.RUNNING).exists()
            if has_stopped or time.monotonic() - counted >= SECONDS_BETWEEN_COUNTS:
                now, counted = progress(run_id), time.monotonic()
        if on_terminal:
            self.stderr.write("\r\033[K", ending="")
        for news in _news(now):
            if news not in said:
                self.note(news)

    def sum_up(self, end: RunProgress) -> None:
        run = end.run
        tokens = f"{run.prompt_tokens:,} input and {run.completion_tokens:,} output tokens"
        spent = "" if run.spent is None else f"; {'at most ' if run.spend_is_assumed else ''}{money(run.spent)} spent"
        self.stdout.write(f"{run.title}: {end.done:,} of {end.total:,} calls done, with {tokens}{spent}.")
        failed = current_calls().filter(run=run, state=Call.State.FAILED)
        for outcome, count in end.failures.items():
            example = failed.filter(outcome=outcome).values_list("detail", flat=True).first()
            self.note(f"{count:,} failed, {outcome}. For example: {example}")
        if run.state == Run.State.PAUSED:
            self.note(f"Paused. {run.pause_reason} To go on: flaskeval runs resume {run.pk}")
        elif run.state == Run.State.CANCELLED:
            self.note(run.pause_reason)
        elif end.can_retry:
            self.note(f"To try {end.can_retry:,} of the failed calls again: flaskeval runs retry {run.pk}")
        if end.cancelled:
            self.note(f"To make the {end.cancelled:,} cancelled calls: flaskeval runs reopen {run.pk}")
        if end.final:
            self.note(f"To try even those that were filtered, refused or too long: flaskeval runs retry {run.pk} --all")
        if run.new_model:
            self.note(f"To take {run.new_model} as the same model: flaskeval runs resume {run.pk} --accept-model")
            self.note(f"To make its calls again instead: flaskeval runs resume {run.pk} --reject-model")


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


def status_line(now: RunProgress) -> str:
    parts = [f"{now.done:,} of {now.total:,} done", f"{now.failed:,} failed", f"{now.in_flight} in flight"]
    if now.cancelled:
        parts.append(f"{now.cancelled:,} cancelled")
    if now.run.spent is not None:
        parts.append(f"{money(now.run.spent)} spent")
    if now.seconds_to_wait:
        parts.append(f"waiting {duration(now.seconds_to_wait)}")
    elif now.per_minute and now.time_left:
        parts += [f"{now.per_minute:,.0f} a minute", f"{now.time_left} left"]
    return ", ".join(parts)


def _news(now: RunProgress) -> Iterator[str]:
    yield from now.run.adaptations
    if batch := now.run.open_batch:
        yield str(batch)
    if reason := now.wait_reason:
        yield f"{reason} Waiting. To try now: flaskeval runs resume {now.run.pk}"
    if now.lacks_room:
        yield f"The disk is full, so no more requests are sent. Waiting up to {SECONDS_FOR_ROOM} s for room."
    if now.lacks_worker:
        yield "No worker is running, or the broker is down. Start one with `flaskeval worker`."
