"""A study's judges."""

from typing import Any

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.access import study_for_researcher
from annotation.models import Rater, Score, Study
from judging.forms import JudgeForm
from judging.judges import estimate, start_judge
from judging.progress import progress_of
from metadata.support.access import SignedInRequest
from metadata.support.forms import refusals_on

_OPTIONS = ("repeats", "temperature")


def judges(request: SignedInRequest, study: str) -> HttpResponse:
    found = study_for_researcher(request.user, study)
    form = JudgeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            if "confirmed" in request.POST:
                return redirect(start_judge(found, form.order()))
            plan = estimate(found, form.order())
            return _page(request, "confirm", found, form=form, title=form.order().judge_name, plan=plan)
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
    )


def _page(request: SignedInRequest, name: str, study: Study, **context: Any) -> HttpResponse:
    return render(request, f"judging/{name}.html", {"study": study, "tab": "judges", **context})
