"""Claiming calls and keeping them. Callers hold the run's lock, which is what makes concurrency hold across workers."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID, uuid4

from django.db.models import F, QuerySet
from django.utils import timezone

from judging.models import Call, Outcome, Run

LEASE_SECONDS = 12.0
RENEW_SECONDS = 2.0
MOST_ATTEMPTS = 5
# After this many the endpoint itself is suspect, and only calls that have already met a fault go out.
FAULTS_OF_AN_OUTAGE = 20


def locked_run(run_id: int) -> Run:
    """SQLite ignores select_for_update, but there the transaction is the lock."""
    return Run.objects.select_for_update().get(pk=run_id)


def claim(run: Run, most: int) -> list[Call]:
    """Up to `most` calls that are due, retries first, under a new token."""
    now = timezone.now()
    if most < 1 or run.state != Run.State.RUNNING or (run.wait_until and run.wait_until > now):
        return []
    room = max(0, min(most, run.concurrency - in_flight(run).count()))
    queued = run.calls.filter(state=Call.State.QUEUED)
    calls = list(queued.filter(next_attempt_at__lte=now).order_by("next_attempt_at", "pk")[:room])
    if run.faults_in_a_row < FAULTS_OF_AN_OUTAGE or not (calls or _is_probing(run)):
        calls += queued.filter(next_attempt_at=None).order_by("pk")[: room - len(calls)]
    token = uuid4()
    Call.objects.filter(pk__in=[call.pk for call in calls]).update(
        state=Call.State.IN_FLIGHT,
        claim_token=token,
        lease_until=now + timedelta(seconds=LEASE_SECONDS),
        attempts=F("attempts") + 1,
    )
    for call in calls:
        call.state, call.claim_token, call.attempts = Call.State.IN_FLIGHT, token, call.attempts + 1
    return calls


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
    in_flight(run).filter(claim_token__in=tokens).update(
        state=Call.State.QUEUED, claim_token=None, attempts=F("attempts") - 1
    )


def take_up_expired(run: Run) -> None:
    """A dead worker's calls go back in the queue. Each counted as an attempt, so one that kills workers ends."""
    now = timezone.now()
    expired = in_flight(run).filter(lease_until__lt=now)
    lost = {"claim_token": None, "detail": "The worker stopped before the reply was saved."}
    expired.filter(attempts__gte=MOST_ATTEMPTS).update(
        state=Call.State.FAILED, outcome=Outcome.NO_ANSWER, finished_at=now, **lost
    )
    expired.update(state=Call.State.QUEUED, next_attempt_at=now, **lost)


def drop_queued(run: Run) -> None:
    run.calls.filter(state=Call.State.QUEUED).update(state=Call.State.DROPPED)
