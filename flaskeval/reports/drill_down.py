"""From a figure to the scores page, filtered to the units that the figure rests on."""

from collections import defaultdict
from urllib.parse import urlencode

from django.urls import reverse

from flaskeval.reports.report import Options
from flaskeval.reports.tables import Cell

Query = dict[str, list[str]]

SLICES = ("system", "skill", "ability", "domain", "difficulty", "task", "subset", "human_score", "judge_score")


class Links:
    do_not_call_in_templates = True

    def __init__(self, study: str, options: Options, real_names: dict[str, str]) -> None:
        self.page, self.options, self.real_names = reverse("scores", args=[study]), options, real_names

    def __call__(self, cell: Cell) -> str:
        return f"{self.page}?{urlencode({**self._slices(cell), **self._raters(cell)}, doseq=True)}"

    def _slices(self, cell: Cell) -> Query:
        scope = cell.scope
        query = {name: values for name, values in self.options.filters.items() if name != "judge"}
        if scope.system:
            query["system"] = [system for system in (scope.system, scope.other_system) if system]
        for by, name in ((scope.by, scope.slice), scope.within):
            if by in ("domain", "subset") and name not in query.get(by, [name]):
                query[f"also_{by}"] = [name]  # An instance can have two, so the filter still narrows the slice.
            elif by in SLICES:
                query[by] = [name]
        return query | {name: ["1"] for name in ("with_excluded", "first_submitted") if getattr(self.options, name)}

    def _raters(self, cell: Cell) -> Query:
        scope = cell.scope
        names = [self.real_names.get(name, name) for name in (scope.rater, scope.other_rater) if name]
        query: Query = defaultdict(list)
        query["scored_by"] = names
        return query
