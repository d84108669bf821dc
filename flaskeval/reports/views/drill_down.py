"""From a figure to the scores page, filtered to the units that the figure rests on."""

from typing import Any
from urllib.parse import urlencode

from django.dispatch import receiver
from django.urls import reverse

from annotation.models import Study
from annotation.preferences import browsing
from annotation.scores.finding import sealed_keys_wanted
from flaskeval.reports.results.report import Report
from flaskeval.reports.tables import Cell
from judging.judges.sealing import seal_of

Query = dict[str, Any]

SLICES = ("system", "skill", "ability", "domain", "difficulty", "task", "subset", "human_score", "judge_score")
# These read one evaluator's scores. Any other figure of a judge sets it against the labelers.
OF_ONE_EVALUATOR = (
    "score",
    "check_",
    "corrected_",
    "judge_worth",
    "possible_ranks",
    "weakest_",
    "paired_",
    "p_holm",
    "real_gap",
)
# These count a rater's scores, N/A and all.
OF_ALL_SCORES = ("scores", "not_applicable_rate", "costed_scores", "tokens", "seconds", "cost", "style_")
OF_ALPHA = ("alpha_", "exact", "within_one")
OF_A_JUDGE_AND_TWO_LABELERS = ("ceiling_", "stands_in", "skill_stands_in", "alt_", "constant_")


class Links:
    do_not_call_in_templates = True

    def __init__(self, study: str, report: Report, real_names: dict[str, str]) -> None:
        self.scores_page = reverse("scores", args=[study])
        self.judges_page = reverse("judges", args=[study])
        self.report, self.real_names = report, real_names

    def __call__(self, cell: Cell) -> str:
        if cell.figure == "failed_calls":  # They left no score.
            return self.judges_page
        if self.report.preferences:
            return self._to_preferences(cell)
        return f"{self.scores_page}?{urlencode(self._slices(cell) | self._raters(cell) | self._seal(cell), doseq=True)}"

    def _to_preferences(self, cell: Cell) -> str:
        """The evaluator's verdicts on the cell's systems and skill. An empty cell of a matrix has none."""
        if cell.scope.other_system and cell.estimate.value is None:
            return ""
        query = {name: values for name, values in self._slices(cell).items() if name in browsing.FILTERS}
        query |= {"rater": cell.scope.rater} if cell.scope.rater else {"kind": cell.scope.kind}
        if verdict := {"position_flips": "flip", "ties": "tie"}.get(cell.figure):
            query["verdict"] = verdict
        return f"{self.scores_page}?{urlencode(query, doseq=True)}"

    def _slices(self, cell: Cell) -> Query:
        scope, options = cell.scope, self.report.options
        query: Query = {name: values for name, values in options.filters.items() if name != "judge"}
        if scope.system:
            query["system"] = [system for system in (scope.system, scope.other_system) if system]
        if scope.other_system:
            query["shared"] = 1
        for by, name in ((scope.by, scope.slice), scope.within):
            if by in ("domain", "subset") and name not in query.get(by, [name]):
                query[f"also_{by}"] = name  # An instance can have two, so the filter still narrows the slice.
            elif by in SLICES:
                query[by] = name
        return query | {name: 1 for name in ("with_excluded", "first_submitted") if getattr(options, name)}

    def _raters(self, cell: Cell) -> Query:
        scope, figure = cell.scope, cell.figure.removeprefix("sealed_")
        names = [self.real_names.get(name, name) for name in (scope.rater, scope.other_rater) if name]
        whose: Query = {"rater": names} if names else {"kind": scope.kind}
        if figure.startswith("scores_of_"):
            return whose | {"value": figure.removeprefix("scores_of_")}
        if figure == "not_applicable":
            return whose | {"value": "N/A"}
        if figure.startswith(OF_ALL_SCORES):
            return whose
        if figure.startswith("applicability_"):
            return {"answered": 2}
        if figure.startswith(OF_ONE_EVALUATOR):
            return {"scored_by": names} if names else {"labelers": 1}
        if scope.kind == "human":
            if figure.startswith(("alpha_without", "alpha_change")):
                return {"labelers": 2}
            return {"scored_by": names, "labelers": 1 if "middle" in figure else 2}
        if figure.startswith(OF_ALPHA):
            among = [name for name, judge in self.report.judges.items() if judge.on_scale]
            return {"scored_by": names, "repeats": 2} if names else {"two_of": among}
        if figure.startswith("between_judges_"):
            return {"scored_by": names}
        return {"scored_by": names, "labelers": 2 if figure.startswith(OF_A_JUDGE_AND_TWO_LABELERS) else 1}

    def _seal(self, cell: Cell) -> Query:
        seal = self.report.origin.judging.seal
        if cell.figure.startswith("sealed_"):
            return {"sealed": "only"}
        is_withheld = seal and not seal.chosen and cell.scope.kind == "judge"
        return {"sealed": "without"} if is_withheld and not cell.figure.startswith(OF_ALL_SCORES) else {}


@receiver(sealed_keys_wanted)
def _sealed_keys(study: Study, **_: Any) -> list[str]:
    seal = seal_of(study)
    return seal.keys if seal else []
