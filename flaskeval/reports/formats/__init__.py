"""The formats that a report can be taken away in."""

from collections.abc import Callable
from dataclasses import dataclass

from flaskeval.reports.formats.as_csv import render_csv
from flaskeval.reports.formats.as_json import render_json
from flaskeval.reports.formats.as_text import render_text
from flaskeval.reports.report import Report


@dataclass(frozen=True)
class Format:
    label: str
    extension: str
    content_type: str
    render: Callable[[Report], bytes]


FORMATS = {
    "text": Format("Text", "txt", "text/plain", render_text),
    "json": Format("JSON", "json", "application/json", render_json),
    "csv": Format("CSV", "csv", "text/csv", render_csv),
}
