"""What one study's scores say about each instance."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import numpy as np
from django.db.models import Avg

from annotation.models import Rater, Score, Study
from flaskeval.audits.item_response import fit_items
from judging.models import Seal

FEWEST_SYSTEMS, FEWEST_INSTANCES = 3, 10
ENOUGH_SYSTEMS = 30
LISTED = 20
Z = 1.96

Cells = dict[str, dict[str, dict[int, float]]]  # Mean score by instance, system and skill.


def item_response_of(studies: Iterable[Study], keys: set[str]) -> dict[str, Any] | None:
    """From the study and kind of rater that scored the most responses. Rubrics and kinds are never pooled."""
    choices = [choice for choice in _cells_of(list(studies), keys) if len(choice[2]) >= FEWEST_INSTANCES]
    if not choices:
        return None
    study, kind, by_skill = max(choices, key=lambda choice: sum(map(len, choice[2].values())))
    cells = {key: {system: fmean(each.values()) for system, each in row.items()} for key, row in by_skill.items()}
    systems = sorted({system for row in cells.values() for system in row})
    scores = np.array([[row.get(system, np.nan) for system in systems] for row in cells.values()])
    span = study.rubric.highest - study.rubric.lowest
    if (fit := fit_items((scores - study.rubric.lowest) / span)) is None:
        return None

    def estimate(value: float, error: float) -> dict[str, float]:
        return {"value": float(value), "low": float(value - Z * error), "high": float(value + Z * error)}

    instances: list[dict[str, Any]] = [
        {
            "id": key,
            "systems": len(row),
            "mean": fmean(row.values()),
            "range": max(row.values()) - min(row.values()),
            "separation": float(fit.separation[n] * span),
            "difficulty": estimate(fit.difficulty[n], fit.difficulty_error[n]),
            "discrimination": estimate(fit.discrimination[n], fit.discrimination_error[n]),
        }
        for n, (key, row) in enumerate(cells.items())
    ]
    least = sorted(instances, key=lambda each: (each["range"] > 1e-9, abs(each["separation"])))
    unclear = sum(each["discrimination"]["low"] <= 0 <= each["discrimination"]["high"] for each in instances)
    caution = f"For {unclear:,} of {len(instances):,} instances the 95% interval of discrimination includes zero."
    if len(systems) < ENOUGH_SYSTEMS:
        caution = (
            f"Each instance's two figures rest on at most {len(systems)} systems, so they are rough and describe only "
            f"these systems. {caution} Read an instance before you drop it: dropping by these figures alone "
            "exaggerates the differences between these systems."
        )
    return {
        "study": study.name,
        "raters": "labelers" if kind == Rater.Kind.HUMAN else "judges",
        "simulated": study.raters.filter(kind=kind, simulated=True).exists(),
        "caution": caution,
        "abilities": dict(sorted(zip(systems, fit.ability.tolist(), strict=True), key=lambda pair: -pair[1])),
        "uneven": sum(len(set(map(frozenset, row.values()))) > 1 for row in by_skill.values()),
        "tied": sum(each["range"] <= 1e-9 for each in instances),
        "least_telling": [each["id"] for each in least[:LISTED]],
        "reversed": [each["id"] for each in instances if each["discrimination"]["high"] < 0],
        "instances": instances,
    }


def _cells_of(studies: list[Study], keys: set[str]) -> list[tuple[Study, str, Cells]]:
    """For each study and kind of rater. Instances under an unopened seal are left out."""
    unopened = Seal.objects.filter(study__in=studies, chosen=None).values_list("study", "keys")
    open_keys = {study: keys - set(sealed) for study, sealed in unopened}
    scores = Score.objects.counted_in(studies).exclude(value=None)
    by = ("rater__study", "rater__kind", "criterion__item__instance__key", "response__system__name", "criterion__skill")
    means: dict[tuple[int, str, str], dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for pk, kind, key, system, skill, mean in scores.values_list(*by).annotate(Avg("value")).order_by(*by):
        if key in open_keys.get(pk, keys):
            means[pk, kind, key][system][skill] = mean
    cells: dict[int, dict[str, Cells]] = defaultdict(lambda: defaultdict(dict))
    for (pk, kind, key), row in means.items():
        if len(row) >= FEWEST_SYSTEMS:
            cells[pk][kind][key] = row
    return [(study, kind, found) for study in studies for kind, found in cells[study.pk].items()]
