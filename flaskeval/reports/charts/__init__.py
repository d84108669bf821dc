"""Charts. Each is laid out once, as shapes; the page and the SVG, PNG and PDF files all paint those same shapes."""

from flaskeval.reports.charts.curves import draw_curves
from flaskeval.reports.charts.heat_map import draw_heat_map
from flaskeval.reports.charts.intervals import draw_intervals
from flaskeval.reports.charts.printing import printed
from flaskeval.reports.charts.radar import draw_radar
from flaskeval.reports.charts.shapes import Drawing
from flaskeval.reports.charts.sheet import set_out
from flaskeval.reports.charts.svg import sheet_svg
from flaskeval.reports.tables import AnyChart, Chart, Curves, HeatMap, Radar

CONTENT_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}


def draw(chart: AnyChart) -> Drawing | None:
    """None when the chart has nothing to show."""
    match chart:
        case Chart():
            return draw_intervals(chart)
        case Radar():
            return draw_radar(chart)
        case HeatMap():
            return draw_heat_map(chart)
        case Curves():
            return draw_curves(chart)


def chart_file(drawing: Drawing, extension: str, remark: str = "") -> bytes:
    sheet = set_out(drawing, remark)
    return sheet_svg(sheet) if extension == "svg" else printed(sheet, extension)
