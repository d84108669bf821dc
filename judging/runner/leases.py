"""Claiming calls and keeping them. Callers hold the run's lock, which is what makes concurrency hold across workers."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from django.db.models import F, QuerySet
from django.utils import timezone

from judging.models import Call, Outcome, Run
from judging.runner import budget

LEASE_SECONDS = 12.0
RENEW_SECONDS = 2.0
MOST_ATTEMPTS = 5
# After this many the endpoint itself is suspect, and only calls that have already met a fault go out.
FAULTS_OF_AN_OUTAGE = 20
# Under a request rate, a worker that looks in late may catch up on this much time.
CATCH_UP_SECONDS = 0.3


def locked_run(run_id: int) -> Run:
    """SQLite ignores select_for_update, but there the transaction is the lock."""
    return Run.objects.select_for_update().get(pk=run_id)


def spare_calls(run: Run) -> int:
    """How many calls a lone worker claims ahead, so that a place which comes free never waits for the database."""
    return 0 if run.requests_per_minute else run.concurrency // 16 * 4


def claim(run: Run, most: int, held: int = 0) -> list[Call]:
    """Up to `most` calls that are due, retries first, under a new token. The worker has `held` calls already."""
    now = timezone.now()
    if most < 1 or run.state != Run.State.RUNNING or (run.wait_until and run.wait_until > now):
        return []
    taken = in_flight(run).count()
    # Beside another worker there are no spares, since each would count them as places of its own.
    places = run.concurrency + (spare_calls(run) if held and taken == held else 0)
    room = max(0, min(most, places - taken, _requests_due(run, now)))
    if not room:
        return []
    queued = run.calls.filter(state=Call.State.QUEUED)
    calls = list(queued.filter(next_attempt_at__lte=now).order_by("next_attempt_at", "pk")[:room])
    if run.faults_in_a_row < FAULTS_OF_AN_OUTAGE or not (calls or _is_probing(run)):
        calls += queued.filter(next_attempt_at=None).order_by("pk")[: room - len(calls)]
    if not calls:
        return []
    _count_requests(run, now, len(calls))
    token = uuid4()
    Call.objects.filter(pk__in=[call.pk for call in calls]).update(
        state=Call.State.IN_FLIGHT,
        claim_token=token,
        lease_until=now + timedelta(seconds=LEASE_SECONDS),
        attempts=F("attempts") + 1,
        reserved_prompt_tokens=0,
        reserved_completion_tokens=0,
    )
    for call in calls:
        call.state, call.claim_token, call.attempts = Call.State.IN_FLIGHT, token, call.attempts + 1
    return calls


def _requests_due(run: Run, now: datetime) -> int:
    if not run.requests_per_minute:
        return run.concurrency + spare_calls(run)
    return max(0, 1 + (now - _next_request_at(run, now)) // _gap(run.requests_per_minute))


def _count_requests(run: Run, now: datetime, count: int) -> None:
    if run.requests_per_minute:
        run.next_request_at = _next_request_at(run, now) + count * _gap(run.requests_per_minute)


def _next_request_at(run: Run, now: datetime) -> datetime:
    return max(run.next_request_at or now, now - timedelta(seconds=CATCH_UP_SECONDS))


def _gap(per_minute: int) -> timedelta:
    """Wide enough that no minute holds too many, even with catching up."""
    return timedelta(seconds=(60 + CATCH_UP_SECONDS) / per_minute)


def _is_probing(run: Run) -> bool:
    retries = run.calls.filter(state=Call.State.QUEUED, next_attempt_at__isnull=False)
    return retries.exists() or in_flight(run).exists()


def in_flight(run: Run) -> QuerySet[Call]:
    return run.calls.filter(state=Call.State.IN_FLIGHT)


def renew(run: Run, tokens: Collection[UUID | None]) -> None:
    now = timezone.now()
    in_flight(run).filter(claim_token__in=tokens).update(lease_until=now + timedelta(seconds=LEASE_SECONDS))
    run.worker_seen_at = now


def release(run: Run, tokens: Collection[UUID | None]) -> None:
    """For a worker that is shutting down: the next one need not wait for the leases to run out."""
    calls = in_flight(run).filter(claim_token__in=tokens)
    budget.charge_lost(run, calls)
    put_back(calls)


def put_back(calls: QuerySet[Call]) -> None:
    calls.update(state=Call.State.QUEUED, claim_token=None, attempts=F("attempts") - 1)


def take_up_expired(run: Run) -> None:
    """A dead worker's calls go back in the queue. Each counted as an attempt, so one that kills workers ends."""
    now = timezone.now()
    expired = in_flight(run).filter(lease_until__lt=now)
    if not expired.exists():
        return
    budget.charge_lost(run, expired)
    lost = {"claim_token": None, "detail": "The worker stopped before the reply was saved."}
    expired.filter(attempts__gte=MOST_ATTEMPTS).update(
        state=Call.State.FAILED, outcome=Outcome.NO_ANSWER, finished_at=now, **lost
    )
    expired.update(state=Call.State.QUEUED, next_attempt_at=now, **lost)


def drop_queued(run: Run) -> None:
    run.calls.filter(state=Call.State.QUEUED).update(state=Call.State.DROPPED)
