"""The report as one page that needs nothing else: no script, no font, no server."""

from pathlib import Path

from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from flaskeval.reports.charts import draw
from flaskeval.reports.layout import facts, sections
from flaskeval.reports.layout.about import title
from flaskeval.reports.report import Report

PACKAGE = Path(__file__).resolve().parents[2]
STYLESHEETS = ("static/flaskeval/site.css", "reports/static/reports/report.css")


def render_html(report: Report) -> bytes:
    context = {
        "title": title(report),
        "report": report,
        "facts": facts(report).items(),
        "css": mark_safe("\n".join((PACKAGE / name).read_text(encoding="utf-8") for name in STYLESHEETS)),
        "sections": [
            (section, [(part, list(filter(None, map(draw, part.charts)))) for part in section.parts])
            for section in sections(report)
        ],
    }
    return render_to_string("reports/standalone.html", context).encode()
