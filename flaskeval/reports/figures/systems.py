"""How good is each system, according to one evaluator?"""

import numpy as np

from flaskeval.agreement import Estimate, group_means, mean_of_means
from flaskeval.agreement.arrays import Floats, Mask
from flaskeval.reports.figures.units import UNNAMED, Units
from flaskeval.reports.report import Sliced, SystemScores

POOLED_DIMENSIONS = ("domain", "difficulty")


def system_scores(units: Units, scores: Floats) -> SystemScores:
    """`scores` has one entry for each unit: the labelers' mean, or one judge's."""
    if not any(units.table.system.names):
        return SystemScores({}, [])
    systems = [name or UNNAMED for name in units.table.system.names]
    numeric = ~np.isnan(scores)

    def means(within: Mask) -> dict[int, Estimate]:
        return group_means(units.system[within], scores[within], units.instance[within], units.resamples)

    named_skills = units.slices("skill")
    skills = named_skills or {"": np.ones(len(units), dtype=bool)}
    by_skill = {name: means(within) for name, within in skills.items()}
    scored = set().union(*by_skill.values())
    shared = [name for name, found in by_skill.items() if scored and set(found) == scored]

    def averages(within: Mask) -> dict[int, Estimate]:
        """Means of skill scores, over the shared skills whose units lie `within`."""
        names = [name for name in shared if within[skills[name]].all()]
        if not names:
            return {}
        used = numeric & np.any([skills[name] for name in names], axis=0)
        pairs = np.unique(units.instance[used] * len(systems) + units.system[used])
        instances = np.bincount(pairs % len(systems)).tolist()
        return {code: mean_of_means([by_skill[name][code] for name in names], instances[code]) for code in scored}

    overall = averages(np.ones(len(units), dtype=bool))
    by = {
        "skill": by_skill if named_skills else {},
        "ability": {name: averages(within) for name, within in units.slices("ability").items()},
        **{each: {name: means(within) for name, within in units.slices(each).items()} for each in POOLED_DIMENSIONS},
    }

    def profile(code: int) -> Sliced[Estimate]:
        missing = "no skill was scored for every system" if code in scored else "the system has no numeric score"
        return Sliced(
            overall.get(code) or Estimate.undefined(missing),
            {each: {name: found[code] for name, found in by[each].items() if code in found} for each in by},
        )

    unshared = [name for name, found in by_skill.items() if found and name not in shared]
    return SystemScores({name: profile(code) for code, name in enumerate(systems)}, unshared)
