"""The page that stands in for one about scores, in a study that compares."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotation.models import Study


def needs_scores(request: HttpRequest, study: Study, tab: str, what: str) -> HttpResponse:
    """`tab` is also the name of the page to go back to. A form that was posted is refused."""
    context = {"study": study, "tab": tab, "what": what}
    return render(request, "reports/needs_scores.html", context, status=400 if request.method == "POST" else 200)
