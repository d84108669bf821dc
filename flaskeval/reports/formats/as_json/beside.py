"""A study beside another, as JSON."""

from flaskeval.reports.formats.as_json.values import Json, estimate_json
from flaskeval.reports.results.beside import Beside, Pair


def beside_json(beside: Beside) -> Json:
    found = beside.figures
    return {
        "other": beside.names[1],
        "simulated": bool(beside.simulated_raters),
        "units": found.units,
        "instances": found.instances,
        "notes": beside.notes,
        "agreement": {f"alpha_{metric}": pair for metric, pair in _pairs(found.alpha).items()},
        "judges": {judge: _pairs(pairs) for judge, pairs in found.correlations.items()},
        "scores": {
            "human": _pairs(found.scores.get(None, {})),
            "judges": {judge: _pairs(pairs) for judge, pairs in found.scores.items() if judge is not None},
        },
    }


def _pairs(pairs: dict[str, Pair]) -> Json:
    sides = ("here", "other", "difference")
    return {
        name: {"units": pair.units, **{side: estimate_json(getattr(pair, side)) for side in sides}}
        for name, pair in pairs.items()
    }
