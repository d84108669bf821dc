"""How far a run has come."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from judging.models import Call, Outcome, Run
from judging.runner import full_disk, leases

# Asking again would meet the same end.
FINAL_OUTCOMES = (Outcome.TOO_LONG, Outcome.FILTERED, Outcome.REFUSED)
UNFINISHED = (Call.State.QUEUED, Call.State.IN_FLIGHT)
RATE_WINDOW = timedelta(minutes=2)


@dataclass(frozen=True)
class Progress:
    run: Run
    done: int
    queued: int
    in_flight: int
    failures: dict[str, int]
    ended_lately: int = 0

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
    def is_complete(self) -> bool:
        return self.run.state == Run.State.FINISHED and not self.failed

    @property
    def per_minute(self) -> float | None:
        """Calls ended, over the last two minutes or since the run was resumed."""
        seconds = min(RATE_WINDOW, timezone.now() - self.run.resumed_at).total_seconds()
        if self.run.state != Run.State.RUNNING or not self.ended_lately or seconds <= 0:
            return None
        return 60 * self.ended_lately / seconds

    @property
    def time_left(self) -> str:
        if not (rate := self.per_minute):
            return ""
        seconds = max(1, round(60 * (self.queued + self.in_flight) / rate))
        if seconds < 90:
            return f"{seconds} s"
        hours, minutes = divmod(round(seconds / 60), 60)
        return f"{hours} h {minutes} min" if hours else f"{minutes} min"

    @property
    def seconds_to_wait(self) -> int:
        """For a rate limit."""
        if self.run.state != Run.State.RUNNING or not self.run.wait_until:
            return 0
        return max(0, -int((timezone.now() - self.run.wait_until).total_seconds() // 1))

    @property
    def lacks_room(self) -> bool:
        """Known only in the process that works on the run."""
        return full_disk.seconds_waited(self.run.pk) is not None

    @property
    def lacks_worker(self) -> bool:
        last_sign = max(self.run.resumed_at, self.run.worker_seen_at or self.run.resumed_at)
        is_quiet = timezone.now() - last_sign > timedelta(seconds=5 * leases.RENEW_SECONDS)
        return self.run.state == Run.State.RUNNING and is_quiet and not self.lacks_room


def progress_of(runs: Iterable[Run]) -> dict[int, Progress]:
    """By run id. Calls on retired items are left out, as their scores are."""
    by_id = {run.pk: run for run in runs}
    counts: dict[int, dict[str, int]] = {pk: {} for pk in by_id}
    failures: dict[int, dict[str, int]] = {pk: {} for pk in by_id}
    # A dead worker's call is as good as queued.
    leased = Count("pk", filter=Q(lease_until__gte=timezone.now()))
    lately = Count(
        "pk", filter=Q(finished_at__gte=timezone.now() - RATE_WINDOW) & Q(finished_at__gte=F("run__resumed_at"))
    )
    rows = current_calls().filter(run__in=by_id).values_list("run", "state", "outcome")
    for pk, state, outcome, count, held, recent in rows.annotate(Count("pk"), held=leased, recent=lately):
        counts[pk]["ended_lately"] = counts[pk].get("ended_lately", 0) + recent
        if state == Call.State.FAILED:
            failures[pk][outcome] = count
        elif state in UNFINISHED:
            flying = held if state == Call.State.IN_FLIGHT else 0
            counts[pk]["in_flight"] = counts[pk].get("in_flight", 0) + flying
            counts[pk]["queued"] = counts[pk].get("queued", 0) + count - flying
        elif state == Call.State.DONE:
            counts[pk]["done"] = count
    nothing = {"done": 0, "queued": 0, "in_flight": 0}
    return {pk: Progress(run, failures=failures[pk], **nothing | counts[pk]) for pk, run in by_id.items()}


def current_calls() -> QuerySet[Call]:
    return Call.objects.exclude(item__retired=True)


def listed_calls(run: Run) -> QuerySet[Call]:
    """With the names of what they are about, and without its long texts."""
    responses = ("response", "pair__response_a", "pair__response_b")
    related = current_calls().filter(run=run).select_related("instance", *(f"{each}__system" for each in responses))
    texts = ("instance__instruction", "instance__reference", "instance__context")
    return related.defer(*texts, *(f"{each}__text" for each in responses))


def progress(run_id: int) -> Progress:
    return progress_of([Run.objects.get(pk=run_id)])[run_id]
