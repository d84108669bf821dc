"""A labeler's longest wait on SQLite, during large imports, new studies, updates and deletions. Status 1 is a miss."""

import argparse
import csv
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import large_store
from tests.benchmarks.harness import ROOT, add_baseline, figure, heading, scratch_store
from tests.benchmarks.large_store import DATASET, JUDGE, LABELERS, STUDY
from tests.servers import serving

MOST_SECONDS = 0.5
LIKE, REPLACING, UPDATING = "a study like it", "replacing a system's responses", "updating the study with them"
PEOPLE, ERASING = "importing a labeler's scores", "erasing a labeler"
NEWER = LIKE, REPLACING, UPDATING  # The first release lacks these.
ENDS_IN_A_LONG_WRITE = PEOPLE, REPLACING, UPDATING, ERASING  # These have no target.


def commands(folder):
    return {
        "a new study": ("create_study", "new", "--dataset", DATASET, "--labelers", ",".join(LABELERS[1:4])),
        LIKE: ("create_study", "copy", "--like", STUDY),
        "importing an archive": ("import_study", folder / "study.zip", "--name", "arrived", "--dataset", "arrived"),
        "importing a judge's scores": ("import_scores", folder / "judge.csv", "--study", STUDY),
        PEOPLE: ("import_scores", folder / "human.csv", "--study", STUDY),
        REPLACING: ("import_responses", folder / "system-1.jsonl", "--dataset", DATASET, "--replace"),
        UPDATING: ("update_study", STUDY),
        "deleting a judge": ("delete", "rater", JUDGE, "--study", STUDY, "--yes"),
        ERASING: ("erase", LABELERS[-1], "--yes"),
        "deleting the study": ("delete", "study", STUDY, "--yes"),
        "deleting the dataset": ("delete", "dataset", DATASET, "--yes"),
    }


def write_files(store):
    """The study's archive, a simulated score for every unit from a judge and from a labeler, and new responses."""
    store("export_study", STUDY, store.folder / "study.zip")
    instances = [json.loads(line) for line in store("export_instances", DATASET).stdout.splitlines()]
    systems = [f"system-{number}" for number in range(1, large_store.SYSTEMS + 1)]
    units = [(each["id"], system, skill) for each in instances for system in systems for skill in each["skills"]]
    for kind in ("judge", "human"):
        with (store.folder / f"{kind}.csv").open("w", newline="") as file:
            rows = ((*unit, f"new-{kind}", kind, 1 + number % 5) for number, unit in enumerate(units))
            csv.writer(file).writerows([("instance", "system", "skill", "rater", "kind", "score"), *rows])
    responses = (json.dumps({"instance": each["id"], "text": f"Again, {each['instruction']}"}) for each in instances)
    (store.folder / "system-1.jsonl").write_text("\n".join(responses))


def add_small_study(store):
    for what, row in (
        ("instances", {"id": "q", "instruction": "Why?", "skills": ["Factuality"]}),
        ("responses", {"instance": "q", "system": "bot", "text": "Because."}),
    ):
        (path := store.folder / f"{what}.jsonl").write_text(json.dumps(row))
        store(f"import_{what}", path, "--dataset", "small")
    store("create_study", "small", "--dataset", "small", "--labelers", LABELERS[0])


def measure(instances, checkout):
    """The longest wait during each command. The labeler saves a draft twenty times a second."""
    waits, gave_up = {}, 503 if checkout == ROOT else 500  # The answer after a wait of 30 s.
    with scratch_store(checkout) as store:
        token = large_store.build(store, instances, checkout)["tokens"][LABELERS[0]]
        write_files(store)
        add_small_study(store)
        has_like = "--like" in store("create_study", "--help").stdout
        with serving(store) as site, ThreadPoolExecutor() as pool:
            sheet = site.request("POST", "/api/v1/studies/small/next/", token)[1]

            def save_draft():
                began, body = time.perf_counter(), {"scores": [], "comment": str(time.time())}
                status, answer = site.request("PUT", f"/api/v1/assignments/{sheet['id']}/draft/", token, body)
                if status not in (200, 204, gave_up):
                    raise SystemExit(f"A draft was answered with {status}: {answer}")
                return time.perf_counter() - began

            save_draft()
            for name, command in commands(store.folder).items():
                if name in NEWER and not has_like:
                    continue
                if command[1] == "dataset":
                    for study in ["new", "copy"] if has_like else ["new"]:
                        store("delete", "study", study, "--yes")
                running, waits[name] = pool.submit(store, *command), 0
                while not running.done():
                    waits[name] = max(waits[name], save_draft())
                    time.sleep(0.05)
                done = running.result()
                figure(
                    name, f"{waits[name] * 1000:,.0f} ms; it took {done.seconds:.1f} s and {done.peak_megabytes:.0f} MB"
                )
    return waits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=20_000)
    add_baseline(parser)
    options = parser.parse_args()
    heading("waits")
    if options.baseline:
        print(f"The baseline, {options.instances:,} instances")
        measure(options.instances, options.baseline)
    print(f"This checkout, {options.instances:,} instances")
    waits = measure(options.instances, ROOT)
    is_met = all(wait <= MOST_SECONDS for name, wait in waits.items() if name not in ENDS_IN_A_LONG_WRITE)
    figure(f"within {MOST_SECONDS} s, where that is the target ", "met" if is_met else "MISSED")
    return not is_met


if __name__ == "__main__":
    sys.exit(main())
