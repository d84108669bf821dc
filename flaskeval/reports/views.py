from django.http import Http404, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from annotation.access import study_for_researcher
from flaskeval.reports.charts import draw
from flaskeval.reports.formats import FORMATS
from flaskeval.reports.layout import facts, sections
from flaskeval.reports.report import Options
from flaskeval.reports.studies import report_on_study
from metadata.support.access import SignedInRequest
from metadata.support.pages import download


@require_safe
def report_page(request: SignedInRequest, name: str) -> HttpResponseBase:
    study = study_for_researcher(request.user, name)
    report = report_on_study(study, Options())
    context = {
        "study": study,
        "tab": "report",
        "report": report,
        "facts": facts(report).items(),
        "formats": FORMATS,
        "sections": [
            (section, [(part, part.charts and draw(part.charts[0])) for part in section.parts])
            for section in sections(report)
        ],
    }
    return render(request, "reports/report.html", context)


@require_safe
def report_download(request: SignedInRequest, name: str, format_name: str) -> HttpResponseBase:
    study = study_for_researcher(request.user, name)
    chosen = FORMATS.get(format_name)
    if chosen is None:
        raise Http404(f"A report comes as {', '.join(FORMATS)}.")
    content = chosen.render(report_on_study(study, Options()))
    return download([content], f"{study.name}-report.{chosen.extension}", chosen.content_type)
