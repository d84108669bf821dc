"""A run's results come from one model. Another's replies are kept, and count only once a person accepts it."""

from judging.endpoint.configuration import storable
from judging.jobs import JOBS
from judging.models import Call, Outcome, Run
from judging.verdicts import Unreadable


def is_expected(run: Run, model: str) -> bool:
    """The first model to answer becomes the run's. A reply that names none tells nothing."""
    if model and not run.answered_by:
        run.answered_by = [model]
    return not model or model in run.answered_by


def take_held_replies(run: Run, model: str) -> None:
    job = JOBS[run.job](run)
    held = run.calls.filter(state=Call.State.FAILED, outcome=Outcome.OTHER_MODEL, answered_by=model)
    calls = list(held.select_related("transcript"))
    requests = job.requests(calls, "response_format" in run.parameters)
    results = []
    # Logprobs are not stored, so a call that needs them stays a failure to retry.
    for call in (call for call in calls if call.pk in requests and not requests[call.pk].needs_logprobs):
        try:
            results.append(requests[call.pk].read(call.transcript.reply))
            call.state, call.outcome, call.detail = Call.State.DONE, Outcome.ANSWERED, ""
        except Unreadable as why:
            call.outcome, call.detail = Outcome.UNREADABLE, storable(str(why))
    Call.objects.bulk_update(calls, ["state", "outcome", "detail"])
    job.store(results)
