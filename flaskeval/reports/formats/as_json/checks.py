"""The checks' part of the JSON."""

from flaskeval.reports.formats.as_json.values import Json, estimate_json
from flaskeval.reports.results.checks import CheckFigures, SystemCheck


def checks_json(checks: dict[str, CheckFigures]) -> Json:
    return {
        name: {
            "pass_or_fail": found.is_pass_or_fail,
            "systems": {system: _system(each) for system, each in found.by_system.items()},
        }
        for name, found in checks.items()
    }


def _system(found: SystemCheck) -> Json:
    return {
        "mean": estimate_json(found.mean),
        "random_baseline": found.chance and estimate_json(found.chance),
        "responses": found.mean.instances,
        "unreadable": found.unreadable,
        "no_result": found.unscored,
        "fewest_runs": found.fewest_runs,
        "pass_at_k": {str(k): estimate_json(each) for k, each in found.pass_at.items()},
    }
