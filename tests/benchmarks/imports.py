"""Loading a release of FLASK's size, ten times that, and exporting both. The exit status is 1 if a target is missed."""

import argparse
import json
import random
import sys

from tests.benchmarks.harness import figure, heading, scratch_store

INSTANCES, ANSWERED, SYSTEMS = 1_740, 1_700, 15
MOST_SECONDS, MOST_GROWTH, MOST_EXPORT_GROWTH_MEGABYTES = 5, 1.25, 15
SKILLS = ["Factuality", "Readability", "Conciseness", "Completeness", "Comprehension", "Logical Correctness"]
WORDS = [f"w{number}é" if number % 50 == 0 else f"w{number}" for number in range(3_000)]


def write_release(folder, instances):
    chance = random.Random(0)

    def text(words):
        start = chance.randrange(len(WORDS) - 2 * words)
        return " ".join(WORDS[start : start + chance.randint(1, 2 * words)])

    def write(name, rows):
        with (folder / name).open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
        return folder / name

    def instance(key):
        tags = {"skill": chance.sample(SKILLS, 3), "domain": ["Math"], "difficulty": chance.randint(1, 5)}
        return {"idx": key, "instruction": text(100), "answer": text(100), **tags}

    answered = range(instances * ANSWERED // INSTANCES)
    return write("instances.jsonl", map(instance, range(instances))), [
        write(f"system-{number}.jsonl", ({"question_id": key, "text": text(160)} for key in answered))
        for number in range(SYSTEMS)
    ]


def measure(instances):
    """Seconds to load, as a user waits for them, and the export's peak memory."""
    with scratch_store() as store:
        instance_file, response_files = write_release(store.folder, instances)
        store("add_user", "admin", "--role", "admin", "--token")  # Creates the store, which is no part of loading.
        loads = [
            store("import_instances", instance_file, "--dataset", "release"),
            store("import_responses", *response_files, "--dataset", "release"),
        ]
        export = store("export_instances", "release")
        responses = instances * ANSWERED // INSTANCES * SYSTEMS
        if f"{responses:,}" not in loads[1].stdout or export.stdout.count("\n") != instances:
            raise SystemExit(f"Not everything was loaded: {loads[0].stdout}{loads[1].stdout}")
        megabytes = sum(path.stat().st_size for path in (instance_file, *response_files)) / 2**20
    seconds = sum(load.seconds for load in loads)
    print(f"{instances:,} instances, {responses:,} responses, {megabytes:.0f} MB")
    figure("loading", f"{seconds:.1f} s, {max(load.peak_megabytes for load in loads):.0f} MB")
    figure("exporting the instances", f"{export.seconds:.1f} s, {export.peak_megabytes:.0f} MB")
    return seconds, export.peak_megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=INSTANCES, help="of the smaller release")
    instances = parser.parse_args().instances
    heading("imports")
    (seconds, megabytes), (tenfold_seconds, tenfold_megabytes) = measure(instances), measure(10 * instances)
    targets = {
        f"loads within {MOST_SECONDS} s": seconds <= MOST_SECONDS,
        "ten times that in linear time": tenfold_seconds <= 10 * MOST_GROWTH * seconds,
        "the export streams": tenfold_megabytes <= megabytes + MOST_EXPORT_GROWTH_MEGABYTES,
    }
    for target, met in targets.items():
        figure(target, "met" if met else "MISSED")
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
