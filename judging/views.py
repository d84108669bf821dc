"""A study's judges, a run, and its calls."""

from typing import Any

from django.db.models import Count, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.access import study_for_researcher
from annotation.models import Rater, Score, Study
from judging.endpoint import configured_endpoint
from judging.forms import JudgeForm
from judging.judges import Order, estimate, start_judge
from judging.models import Call, Judge, Outcome, Run, Transcript
from judging.runs import current_calls, pause_run, progress_of, resume_run
from judging.workers import has_broker
from metadata.support.access import SignedInRequest
from metadata.support.errors import Refused
from metadata.support.forms import refusals_on
from metadata.support.pages import paged, refusals_as_messages

_OPTIONS = ("repeats", "temperature", "concurrency", "max_tokens")


def judges(request: SignedInRequest, study: str) -> HttpResponse:
    found = study_for_researcher(request.user, study)
    form = JudgeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            if "confirmed" in request.POST:
                return redirect(start_judge(found, form.order()))
            plan = estimate(found, form.order())
            return _page(request, "confirm", found, form=form, order=form.order(), plan=plan, **_endpoint())
    raters = list(found.raters.filter(kind=Rater.Kind.JUDGE).select_related("judge__run"))
    scores = dict(Score.objects.filter(rater__in=raters).values_list("rater").annotate(Count("pk")))
    runs = {rater.pk: rater.judge.run for rater in raters if hasattr(rater, "judge")}
    by_run = progress_of(runs.values())
    rows = [
        (rater, scores.get(rater.pk, 0), by_run[runs[rater.pk].pk] if rater.pk in runs else None) for rater in raters
    ]
    return _page(
        request,
        "judges",
        found,
        rows=rows,
        is_active=any(progress.is_active for progress in by_run.values()),
        form=form,
        options=[form[name] for name in _OPTIONS],
        shows_options=any(form.data.get(name) for name in _OPTIONS),
        **_endpoint(),
    )


def run(request: SignedInRequest, study: str, run: int) -> HttpResponse:
    found, judge = _judge(request, study, run)
    if request.method == "POST":
        with refusals_as_messages(request):
            match request.POST.get("action"):
                case "pause":
                    pause_run(run, f"Paused by {request.user.get_username()}.")
                case "resume":
                    resume_run(run)
                case "retry":
                    start_judge(found, Order(judge.run.model, judge.rater.name))
        return redirect(judge)
    progress = progress_of([judge.run])[run]
    retrying = judge.run.calls.filter(state=Call.State.QUEUED, attempts__gt=0, next_attempt_at__isnull=False)
    return _page(
        request,
        "run",
        found,
        judge=judge,
        run=judge.run,
        progress=progress,
        last_fault=retrying.values_list("detail", flat=True).first() if judge.run.state == Run.State.RUNNING else "",
        latest=_listed(judge.run).exclude(finished_at=None).order_by("-finished_at")[:8],
        has_broker=has_broker(),
        **_endpoint(),
    )


def calls(request: SignedInRequest, study: str, run: int) -> HttpResponse:
    found, judge = _judge(request, study, run)
    rows = _listed(judge.run).order_by("pk")
    outcome, instance = request.GET.get("outcome", ""), request.GET.get("instance", "").replace("\0", "").strip()
    if outcome in Outcome.values:
        rows = rows.filter(outcome=outcome).exclude(state=Call.State.REPLACED)
    elif outcome == "failed":
        rows = rows.filter(state=Call.State.FAILED)
    if instance:
        rows = rows.filter(instance__key=instance)
    filters = {"outcomes": Outcome.choices, "outcome": outcome, "instance": instance}
    return _page(request, "calls", found, judge=judge, page=paged(request, rows), **filters)


def call(request: SignedInRequest, study: str, run: int, call: int) -> HttpResponse:
    found, judge = _judge(request, study, run)
    shown = get_object_or_404(judge.run.calls.select_related("instance", "response__system"), pk=call)
    scores = Score.objects.filter(rater=judge.rater, response=shown.response, run=shown.repeat)
    return _page(
        request,
        "call",
        found,
        judge=judge,
        call=shown,
        transcript=Transcript.objects.filter(call=shown).first(),
        scores=scores.select_related("criterion__skill").order_by("criterion")
        if shown.state == Call.State.DONE
        else [],
    )


def _judge(request: SignedInRequest, study: str, run: int) -> tuple[Study, Judge]:
    found = study_for_researcher(request.user, study)
    judge = Judge.objects.select_related("rater__study", "run").filter(rater__study=found, run__pk=run).first()
    if judge is None:
        raise Http404("This study has no such run.")
    return found, judge


def _listed(run: Run) -> QuerySet[Call]:
    related = current_calls().filter(run=run).select_related("instance", "response__system")
    return related.defer("instance__instruction", "instance__reference", "instance__context", "response__text")


def _endpoint() -> dict[str, str]:
    try:
        return {"address": configured_endpoint().address}
    except Refused as refusal:
        return {"endpoint_problem": refusal.problems[0].message}


def _page(request: SignedInRequest, name: str, study: Study, **context: Any) -> HttpResponse:
    return render(request, f"judging/{name}.html", {"study": study, "tab": "judges", **context})
