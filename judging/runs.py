"""Starting, pausing and watching a run, whatever its job."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import islice

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from judging.models import Call, Outcome, Run
from judging.runner import leases
from judging.runner.settling import pause
from judging.tasks import wake

DEFAULT_CONCURRENCY = 8
MOST_CONCURRENCY = 256
# Asking again would meet the same end.
FINAL_OUTCOMES = (Outcome.TOO_LONG, Outcome.FILTERED, Outcome.REFUSED)
_WORTH_ANOTHER_CALL = Q(state=Call.State.FAILED) & ~Q(outcome__in=FINAL_OUTCOMES)
_UNFINISHED = (Call.State.QUEUED, Call.State.IN_FLIGHT)


def settled_calls(run: Run) -> QuerySet[Call]:
    """The calls that asking for the same work again would not make."""
    return run.calls.filter(Q(state=Call.State.DONE) | Q(state=Call.State.FAILED, outcome__in=FINAL_OUTCOMES))


def standing_calls(run: Run) -> QuerySet[Call]:
    """The calls that asking for the same work again would not add: the settled ones and those still to come."""
    return settled_calls(run) | run.calls.filter(state__in=_UNFINISHED)


def batches(calls: Iterable[Call], size: int = 500) -> Iterator[list[Call]]:
    remaining = iter(calls)
    while batch := list(islice(remaining, size)):
        yield batch


@transaction.atomic
def open_run(run: Run, new_calls: Iterable[Call]) -> None:
    """Queue the calls and set the run going. Failed calls that they replace keep their transcripts."""
    run.calls.filter(_WORTH_ANOTHER_CALL).update(state=Call.State.REPLACED)
    for batch in batches(new_calls):
        for call in batch:
            call.run = run
        Call.objects.bulk_create(batch)
    _set_going(run)


@transaction.atomic
def resume_run(run_id: int) -> None:
    """Go on with the calls that are queued, and add none."""
    run = leases.locked_run(run_id)
    if run.state == Run.State.PAUSED:
        _set_going(run)


def _set_going(run: Run) -> None:
    now = timezone.now()
    if run.calls.filter(state__in=_UNFINISHED).exists():
        run.state, run.resumed_at, run.finished_at, run.faults_in_a_row = Run.State.RUNNING, now, None, 0
        transaction.on_commit(partial(wake, run.pk))
    else:
        run.state, run.finished_at = Run.State.FINISHED, run.finished_at or now
    run.pause_reason = ""
    run.save()


@transaction.atomic
def pause_run(run_id: int, reason: str) -> None:
    """No new call goes out. Those in flight are waited for and saved."""
    run = leases.locked_run(run_id)
    pause(run, reason)
    run.save()


@dataclass(frozen=True)
class Progress:
    run: Run
    done: int
    queued: int
    in_flight: int
    failures: dict[str, int]

    @property
    def failed(self) -> int:
        return sum(self.failures.values())

    @property
    def ended(self) -> int:
        return self.done + self.failed

    @property
    def total(self) -> int:
        return self.ended + self.queued + self.in_flight

    @property
    def can_retry(self) -> int:
        return sum(count for outcome, count in self.failures.items() if outcome not in FINAL_OUTCOMES)

    @property
    def is_active(self) -> bool:
        return self.run.state == Run.State.RUNNING or self.in_flight > 0

    @property
    def seconds_to_wait(self) -> int:
        """For a rate limit."""
        if self.run.state != Run.State.RUNNING or not self.run.wait_until:
            return 0
        return max(0, -int((timezone.now() - self.run.wait_until).total_seconds() // 1))

    @property
    def lacks_worker(self) -> bool:
        last_sign = max(self.run.resumed_at, self.run.worker_seen_at or self.run.resumed_at)
        is_quiet = timezone.now() - last_sign > timedelta(seconds=5 * leases.RENEW_SECONDS)
        return self.run.state == Run.State.RUNNING and is_quiet


def progress_of(runs: Iterable[Run]) -> dict[int, Progress]:
    """By run id. Calls on retired items are left out, as their scores are."""
    by_id = {run.pk: run for run in runs}
    counts: dict[int, dict[str, int]] = {pk: {} for pk in by_id}
    failures: dict[int, dict[str, int]] = {pk: {} for pk in by_id}
    # A dead worker's call is as good as queued.
    leased = Count("pk", filter=Q(lease_until__gte=timezone.now()))
    rows = (
        current_calls().filter(run__in=by_id).values_list("run", "state", "outcome").annotate(Count("pk"), held=leased)
    )
    for pk, state, outcome, count, held in rows:
        if state == Call.State.FAILED:
            failures[pk][outcome] = count
        elif state in _UNFINISHED:
            flying = held if state == Call.State.IN_FLIGHT else 0
            counts[pk]["in_flight"] = counts[pk].get("in_flight", 0) + flying
            counts[pk]["queued"] = counts[pk].get("queued", 0) + count - flying
        elif state == Call.State.DONE:
            counts[pk]["done"] = count
    nothing = {"done": 0, "queued": 0, "in_flight": 0}
    return {pk: Progress(run, failures=failures[pk], **nothing | counts[pk]) for pk, run in by_id.items()}


def current_calls() -> QuerySet[Call]:
    return Call.objects.exclude(item__retired=True)


def progress(run_id: int) -> Progress:
    return progress_of([Run.objects.get(pk=run_id)])[run_id]
