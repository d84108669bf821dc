"""Auditing a dataset of FLASK's size, and ten times that. The exit status is 1 if a target is missed."""

import json
import random
import sys

from tests.benchmarks.harness import figure, heading, scratch_store

INSTANCES, MOST_GROWTH, TEMPLATES, COPY_EVERY = 1_740, 1.25, 20, 50


def instructions(count):
    """Half share long templates, whose number stays fixed: the case in which comparing pairs would be quadratic."""
    chance = random.Random(0)

    def text(words):
        return " ".join(f"w{chance.randrange(20_000)}" for _ in range(words))

    templates, previous = [text(120) for _ in range(TEMPLATES)], ""
    for n in range(1, count + 1):
        fresh = f"{chance.choice(templates) if chance.random() < 0.5 else ''} {text(chance.randint(30, 130))}"
        yield (previous := fresh if n % COPY_EVERY else f"{previous} please")


def measure(count):
    with scratch_store() as store:
        rows = (json.dumps({"id": n, "instruction": text}) + "\n" for n, text in enumerate(instructions(count), 1))
        (file := store.folder / "instances.jsonl").write_text("".join(rows))
        store("import_instances", file, "--dataset", "bench")
        audit = store("audit", "bench", "--format", "json")
    figure(
        f"{count:,} instances",
        f"{audit.seconds:.1f} s, {audit.cpu_seconds:.1f} s of CPU, {audit.peak_megabytes:.0f} MB",
    )
    found = sorted(tuple(map(int, ids)) for ids in json.loads(audit.stdout)["duplicates"])
    return audit.cpu_seconds, found == [(n - 1, n) for n in range(COPY_EVERY, count + 1, COPY_EVERY)]


def main():
    heading("audit")
    # Starting the command costs the same at any size, and would flatter the ratio.
    (start, _), (small, small_is_right), (large, large_is_right) = map(measure, (1, INSTANCES, 10 * INSTANCES))
    growth = (large - start) / (small - start)
    figure("growth in CPU, less the start", f"{growth:.1f} times")
    targets = {"about linear": growth <= 10 * MOST_GROWTH, "just the planted copies": small_is_right and large_is_right}
    for target, met in targets.items():
        figure(target, "met" if met else "MISSED")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
