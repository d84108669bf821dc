from dataclasses import replace
from typing import Any

from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from annotation.access import study_for_researcher
from annotation.models import Study
from flaskeval.reports.charts import CONTENT_TYPES, chart_file
from flaskeval.reports.formats import FORMATS
from flaskeval.reports.layout import facts
from flaskeval.reports.results.report import Options, Report
from flaskeval.reports.studies.cache import KeptReport, kept_choices, kept_report
from flaskeval.reports.views.address import OptionsForm, options_form, options_from, query_of
from flaskeval.reports.views.sections import Page
from metadata.support.access import SignedInRequest
from metadata.support.errors import Refused
from metadata.support.pages import download


@require_safe
def report_page(request: SignedInRequest, name: str, key: str = "") -> HttpResponseBase:
    """With a `key`, that one part alone: what a large fold fetches, or links to where scripts are off."""
    study = study_for_researcher(request.user, name)
    try:
        options = options_from(request.GET)
        kept = kept_report(study, options)
    except Refused as refusal:
        return _refused(request, study, refusal)
    page = page_for(study, options, kept)
    context: dict[str, Any] = {"study": study, "tab": "report", "report": kept.report, "page": page}
    context |= {"formats": FORMATS, "filters": _filters(options)}
    if key:
        if key not in page.parts:
            raise Http404("The report has no such part now.")
        return render(request, "reports/report_part.html", {**context, "shown": page.parts[key]})
    choices = kept_choices(study, options) if options.filters else kept.choices
    context |= {
        "facts": facts(kept.report).items(),
        "form": options_form(options, compares=study.compares),
        "menus": [
            (name, values, options.filters.get(name, []))
            for name, values in choices.items()
            if len(values) > 1 or name in options.filters
        ],
    }
    return render(request, "reports/report.html", context)


@require_safe
def report_download(request: SignedInRequest, name: str, format_name: str) -> HttpResponseBase:
    study = study_for_researcher(request.user, name)
    chosen = FORMATS.get(format_name)
    if chosen is None:
        raise Http404(f"A report comes as {', '.join(FORMATS)}.")
    try:
        kept = kept_report(study, options_from(request.GET))
    except Refused as refusal:
        return _refused(request, study, refusal)
    return download(
        [chosen.render(kept.report)],
        f"{study.name}-report.{chosen.extension}",
        chosen.content_type,
        "the report",
        study,
    )


@require_safe
def chart_download(request: SignedInRequest, name: str, key: str, extension: str) -> HttpResponseBase:
    study = study_for_researcher(request.user, name)
    if extension not in CONTENT_TYPES:
        raise Http404(f"A chart comes as {', '.join(CONTENT_TYPES)}.")
    try:
        options = options_from(request.GET)
        kept = kept_report(study, options)
    except Refused as refusal:
        return _refused(request, study, refusal)
    return chart_response(study, options, kept, key, extension)


def chart_response(study: Study, options: Options, kept: KeptReport, key: str, extension: str) -> HttpResponseBase:
    shown = page_for(study, options, kept).charts.get(key)
    if shown is None or shown.drawing is None:
        raise Http404("The report has no such chart now.")
    content = chart_file(shown.drawing, extension, _remark(kept.report))
    return download([content], f"{study.name}-{key}.{extension}", CONTENT_TYPES[extension], "a chart", study)


def page_for(study: Study, options: Options, kept: KeptReport) -> Page:
    return kept.once("page", lambda: Page(study.name, options, kept))


def _filters(options: Options) -> list[tuple[str, str]]:
    """Each filter and switch that is on, in words, with the query that is left without it."""
    chips = []
    for name, values in options.filters.items():
        rest = {other: each for other, each in options.filters.items() if other != name}
        chips.append((f"{name.capitalize()}: {', '.join(values)}", query_of(replace(options, filters=rest))))
    for name, field in OptionsForm.base_fields.items():
        value, default = getattr(options, name), getattr(Options, name)
        if value != default:
            words = str(field.label) if value is True else f"{name.replace('_', ' ').capitalize()}: {value}"
            chips.append((words, query_of(replace(options, **{name: default}))))
    return chips


def _remark(report: Report) -> str:
    narrowed = [f"{words}." for words, _ in _filters(report.options)]
    return " ".join([*narrowed, f"Simulated {report.noun}: not findings." if report.warning else ""]).strip()


def _refused(request: SignedInRequest, study: Study, refusal: Refused) -> HttpResponse:
    context = {"study": study, "tab": "report", "problems": refusal.lines()}
    return render(request, "reports/report_refused.html", context, status=400)
