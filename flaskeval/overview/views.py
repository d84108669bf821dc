from functools import cache, partial

from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotation.access import study_for_researcher
from annotation.studies.overview import pair_coverage, raters_with_counts
from flaskeval.ops.later import is_made_now
from flaskeval.overview.standing import Standing
from flaskeval.overview.steps import next_step
from metadata.lib.access import SignedInRequest


def overview(request: SignedInRequest, name: str) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    now = Standing(study)
    if not is_made_now(request, "step"):
        now.shortfall = None  # It can be slow, and the badge that tells of it follows the page.
    given = cache(lambda: dict(raters_with_counts(study).values_list("pk", F("given"))))
    context = {
        "study": study,
        "tab": "overview",
        "now": now,
        "step": cache(lambda: next_step(now)),
        "raters": [(rater, partial(lambda pk: given().get(pk, 0), rater.pk)) for rater in now.raters],
        "coverage": cache(lambda: pair_coverage(study)),
        "also_labels": any(rater.on_panel and rater.user_id == request.user.pk for rater in now.raters),
    }
    return render(request, "overview/overview.html", context)


urlpatterns = [path("studies/<name>/", overview, name="study")]
