"""How often the intervals of Bradley-Terry strengths hold the true value, and how long they take."""

import argparse
import time

import numpy as np

from flaskeval.agreement import bradley_terry
from tests.benchmarks.harness import figure, heading

LABELERS = 3
DESIGNS = ((4, 50, 6), (4, 200, 6), (15, 200, 6), (15, 1700, 6))  # Systems, instances and pairs for each.


def simulate(chance, true, instances, pairs):
    """A response's quality has Gumbel noise, which makes the model true and ties an instance's verdicts together."""
    first, second = np.triu_indices(len(true), 1)
    picked = chance.random((instances, len(first))).argsort()[:, :pairs].ravel().repeat(LABELERS)
    instance, a, b = np.arange(instances).repeat(pairs * LABELERS), first[picked], second[picked]
    quality = true + chance.gumbel(size=(instances, len(true)))
    own_view = chance.logistic(size=len(a)) + true[a] - true[b]
    lead = np.where(chance.random(len(a)) < 0.7, quality[instance, a] - quality[instance, b], own_view)
    return a, b, lead > 0, instance


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    studies, chance = parser.parse_args().studies, np.random.default_rng(0)
    heading(f"Strengths in {studies} simulated studies of each design")
    for systems, instances, pairs in DESIGNS:
        true, held, start = np.linspace(-1, 1, systems), [], time.process_time()
        for _ in range(studies):
            found = bradley_terry(*simulate(chance, true, instances, pairs)).by_system
            held.append(
                np.mean([each.low is not None and each.low <= true[n] <= each.high for n, each in found.items()])
            )
        margin, seconds = 196 * np.std(held) / np.sqrt(studies), (time.process_time() - start) / studies
        figure(f"{systems} systems, {instances} instances", f"{np.mean(held):.1%} ± {margin:.1f}, {seconds:.2f} s each")


if __name__ == "__main__":
    main()
