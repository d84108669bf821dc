"""Where the marks of an interval chart go, as percentages of its width, so that it fits any screen."""

import math
from dataclasses import dataclass

from flaskeval.reports.tables import Cell, Chart, Row

MOST_STEPS = 5


@dataclass(frozen=True)
class Mark:
    label: str
    total: bool
    cell: Cell
    x: str
    low: str
    high: str


@dataclass(frozen=True)
class Drawing:
    title: str
    panels: list[tuple[str, list[Mark]]]
    ticks: list[tuple[str, str]]  # Label and place.
    reference: str


def draw(chart: Chart) -> Drawing | None:
    """None when the chart has no value to show."""
    estimates = [point.cells[0].estimate for panel in chart.panels for point in panel.points]
    shown = [value for each in estimates for value in (each.value, each.low, each.high) if value is not None]
    if not shown:
        return None
    ticks = round_ticks(min([*shown, *chart.covers]), max([*shown, *chart.covers]))

    def place(value: float | None) -> str:
        return "" if value is None else f"{(value - ticks[0]) / (ticks[-1] - ticks[0]):.2%}"

    def mark(point: Row) -> Mark:
        cell = point.cells[0]
        return Mark(
            point.label, point.total, cell, *map(place, (cell.estimate.value, cell.estimate.low, cell.estimate.high))
        )

    panels = [(panel.title, [mark(point) for point in panel.points]) for panel in chart.panels]
    return Drawing(chart.title, panels, [(f"{tick:zg}", place(tick)) for tick in ticks], place(chart.reference))


def round_ticks(low: float, high: float) -> list[float]:
    """Evenly spaced round numbers that reach from `low` to `high`, or a little beyond."""
    if math.isclose(low, high):
        margin = abs(low) / 5 or 1
        low, high = low - margin, high + margin
    magnitude = 10.0 ** math.floor(math.log10((high - low) / MOST_STEPS))
    for factor in (1, 2, 5, 10, 20):
        step = factor * magnitude
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first <= MOST_STEPS:
            break
    return [index * step for index in range(first, last + 1)]
