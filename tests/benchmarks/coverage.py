"""How often the 95% intervals hold the true value, in simulated studies of the paper's size.

The true values come from one large population, by scipy and krippendorff and not by the code under test.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass

import krippendorff
import numpy as np
from scipy import stats

from flaskeval.agreement import Resamples, alpha, corrected_means, group_means, mean_of_means, spearman, worth
from tests.benchmarks.harness import figure, heading

SYSTEMS = np.array([-0.5, 0.0, 0.3, 0.7])
SKILLS = np.linspace(-0.4, 0.6, 12)
SKILLS_EACH, LABELERS, POPULATION = 3, 3, 200_000


@dataclass(frozen=True)
class Study:
    """One entry for each unit. `panel` has a column for each labeler."""

    instance: np.ndarray
    system: np.ndarray
    skill: np.ndarray
    panel: np.ndarray
    judge: np.ndarray


def simulate(chance, instances):
    """Units share their instance's and their response's quality. The judge is more lenient than the labelers."""
    shape = instances, len(SYSTEMS), SKILLS_EACH
    instance, system, _ = np.indices(shape)
    skill = np.broadcast_to(chance.random((instances, 1, len(SKILLS))).argsort()[..., :SKILLS_EACH], shape)
    quality = 3.6 + SYSTEMS[system] + SKILLS[skill] + chance.normal(0, 0.45, shape)
    quality += chance.normal(0, 0.55, (instances, 1, 1)) + chance.normal(0, 0.45, (*shape[:2], 1))
    panel = quality.reshape(-1, 1) + chance.normal(0, 0.9, (quality.size, LABELERS))
    judge = quality.ravel() + chance.normal(0.4, 0.6, quality.size)
    return Study(instance.ravel(), system.ravel(), skill.ravel(), *(x.round().clip(1, 5) for x in (panel, judge)))


def true_values(seed):
    everyone = simulate(np.random.default_rng([seed, 0]), POPULATION)
    human = everyone.panel.mean(axis=1).round(9)
    counts = np.stack([(everyone.panel == level).sum(axis=1) for level in range(1, 6)], axis=1)
    by_skill = [human[(everyone.system == 0) & (everyone.skill == skill)].mean() for skill in range(len(SKILLS))]
    # The package's arrays grow with the units, so alpha is averaged over parts that are each far larger than a study.
    parts = np.array_split(counts, 10)
    return {
        "alpha": np.mean([krippendorff.alpha(value_counts=part, level_of_measurement="ordinal") for part in parts]),
        "spearman": stats.spearmanr(human, everyone.judge).statistic,
        "overall": np.mean(by_skill),
        "skill": by_skill[0],
    }


def estimates(study, labeled, seed, alpha_only):
    """Each figure, made as a report makes it, with the name of its true value. Scores are the first system's."""
    seen = study.instance < labeled
    resamples = Resamples(study.instance, seed=seed, apart=np.arange(labeled))
    unit = np.repeat(np.flatnonzero(seen), LABELERS)
    yield "Ordinal alpha", "alpha", alpha(unit, study.panel[seen].ravel(), study.instance[unit], resamples).ordinal
    if alpha_only:
        return
    human = np.where(seen, study.panel.mean(axis=1).round(9), np.nan)
    yield "Spearman", "spearman", spearman(human, study.judge, study.instance, resamples)
    skill, human, judge, instance = (x[study.system == 0] for x in (study.skill, human, study.judge, study.instance))
    for name, by_skill in {
        "Labelers'": group_means(skill, human, instance, resamples),
        "Corrected": corrected_means(skill, human, judge, instance, resamples),
        "Uncorrected": group_means(skill, judge, instance, resamples),
    }.items():
        yield f"{name} overall score", "overall", mean_of_means(list(by_skill.values()), labeled)
        yield f"{name} skill score", "skill", by_skill[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--instances", type=int, default=1700)
    parser.add_argument("--labeled", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--alpha-only", action="store_true", help="much quicker, for many studies")
    asked = parser.parse_args()
    heading(f"Coverage in {asked.studies:,} simulated studies, {asked.labeled:,} labeled of {asked.instances:,}")
    truth, worths, found = true_values(asked.seed), [], defaultdict(list)
    for number in range(1, asked.studies + 1):
        size = asked.labeled if asked.alpha_only else asked.instances
        study = simulate(np.random.default_rng([asked.seed, number]), size)
        made = {}
        for name, target, estimate in estimates(study, asked.labeled, number, asked.alpha_only):
            found[name, target].append((estimate.value, estimate.low, estimate.high, np.nanstd(estimate.draws)))
            made[name] = estimate
        if not asked.alpha_only:
            worths.append(worth(made["Corrected overall score"], made["Labelers' overall score"]))
    for (name, target), rows in found.items():
        (value, low, high, spread), true = np.array(rows, dtype=float).T, truth[target]
        covered = np.mean((low <= true) & (true <= high))
        figure(
            name,
            f"{covered:.1%} ± {1.96 * np.sqrt(covered * (1 - covered) / len(rows)):.1%}; "
            f"too low {np.mean(high < true):.1%}, too high {np.mean(low > true):.1%}; true {true:.3f}, "
            f"bias {np.mean(value) - true:+.4f}, width {np.nanmean(high - low):.3f}, "
            f"resampled spread {np.mean(spread) / np.std(value):.2f} of the real one",
        )
    if worths:
        figure("The judge's worth, median", f"{np.median(worths):.2f} times the labels")
    figure("Processor time", f"{time.process_time():.0f} s")


if __name__ == "__main__":
    main()
