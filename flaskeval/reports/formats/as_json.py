"""The report as JSON. Scripts rely on these keys: add to them, but rename none."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

from flaskeval.agreement import Agreement, Correlation, Estimate
from flaskeval.agreement.estimate import CONFIDENCE
from flaskeval.reports.report import RaterFigures, Report, Sliced, StyleFigures

T = TypeVar("T")
Json = dict[str, Any]


def render_json(report: Report) -> bytes:
    return (json.dumps(report_data(report), indent=2, ensure_ascii=False, allow_nan=False) + "\n").encode()


def report_data(report: Report) -> Json:
    return {
        "format": 1,
        "simulated": bool(report.simulated_raters),
        "warning": report.warning or None,
        "name": report.origin.name,
        "source": {label.lower(): fact for label, fact in report.origin.facts.items()},
        "intervals": {"confidence": CONFIDENCE, "resamples": report.resamples, "seed": report.options.seed},
        "counts": asdict(report.counts),
        "notes": report.notes,
        "agreement": {**_sliced(report.agreement, _agreement), "applicability": _applicability(report.applicability)},
        "judges": {
            name: {
                **_sliced(judge.correlation, _correlation),
                "self_agreement": _agreement(judge.self_agreement),
                "failed_calls": judge.failed_calls,
                "settings": report.origin.judge_settings.get(name),
                "style_test": _style(report.style[name]) if name in report.style else None,
            }
            for name, judge in report.judges.items()
        },
        "systems": {
            system: {
                "human": _sliced(profile, _score),
                "judges": {name: _sliced(each.by_system[system], _score) for name, each in report.judge_scores.items()},
            }
            for system, profile in report.human_scores.by_system.items()
        },
        "unshared_skills": {
            "human": report.human_scores.unshared_skills,
            "judges": {name: each.unshared_skills for name, each in report.judge_scores.items()},
        },
        "raters": [_rater(rater) for rater in report.raters],
    }


def _sliced(sliced: Sliced[T], shape: Callable[[T], Json]) -> Json:
    by = {f"by_{each}": {name: shape(found) for name, found in slices.items()} for each, slices in sliced.by.items()}
    return {"overall": shape(sliced.overall), **by}


def _estimate(estimate: Estimate) -> Json:
    if estimate.value is None:
        return {"value": None, "reason": estimate.reason}
    remarks = {"reason": estimate.reason, "small": estimate.small, "approximate": estimate.approximate}
    bounds = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
    return bounds | {key: remark for key, remark in remarks.items() if remark}


def _score(estimate: Estimate) -> Json:
    return {**_estimate(estimate), "units": estimate.units, "instances": estimate.instances}


def _agreement(found: Agreement) -> Json:
    return {
        "units": found.units,
        "instances": found.instances,
        "alpha_ordinal": _estimate(found.ordinal),
        "alpha_interval": _estimate(found.interval),
        "alpha_nominal": _estimate(found.nominal),
        "exact": _estimate(found.exact),
        "within_one": _estimate(found.within_one),
    }


def _applicability(found: Agreement) -> Json:
    return {"units": found.units, "alpha_nominal": _estimate(found.nominal), "exact": _estimate(found.exact)}


def _correlation(found: Correlation) -> Json:
    return {
        "units": found.units,
        "instances": found.instances,
        "spearman": _estimate(found.spearman),
        "kendall": _estimate(found.kendall),
        "pearson": _estimate(found.pearson),
    }


def _style(found: StyleFigures) -> Json:
    return {"pairs": found.pairs, "unchanged": _score(found.unchanged), "mean_shift": _score(found.mean_shift)}


def _rater(rater: RaterFigures) -> Json:
    return {**vars(rater), "not_applicable_rate": _estimate(rater.not_applicable_rate)}
