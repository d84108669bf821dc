"""A labeler's longest wait on SQLite, during large imports, new studies, updates and deletions. Status 1 is a miss."""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import large_store
from tests.benchmarks.harness import ROOT, add_baseline, figure, heading, scratch_store
from tests.benchmarks.large_store import DATASET, JUDGE, LABELERS, STUDY
from tests.servers import serving

MOST_SECONDS = 0.5
LIKE, ERASING = "a study like it", "erasing a labeler"  # The first release has no --like. An erasure rewrites the file.
COMMANDS = {
    "a new study": ("create_study", "new", "--dataset", DATASET, "--labelers", ",".join(LABELERS[1:4])),
    LIKE: ("create_study", "copy", "--like", STUDY),
    "deleting a judge": ("delete", "rater", JUDGE, "--study", STUDY, "--yes"),
    ERASING: ("erase", LABELERS[-1], "--yes"),
    "deleting the study": ("delete", "study", STUDY, "--yes"),
    "deleting the dataset": ("delete", "dataset", DATASET, "--yes"),
}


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
    waits = {}
    with scratch_store(checkout) as store:
        token = large_store.build(store, instances, checkout)["tokens"][LABELERS[0]]
        add_small_study(store)
        has_like = "--like" in store("create_study", "--help").stdout
        with serving(store) as site, ThreadPoolExecutor() as pool:
            sheet = site.request("POST", "/api/v1/studies/small/next/", token)[1]

            def save_draft():
                began, body = time.perf_counter(), {"scores": [], "comment": str(time.time())}
                status, answer = site.request("PUT", f"/api/v1/assignments/{sheet['id']}/draft/", token, body)
                if status not in (200, 204, 503):  # 503 is a wait that the server gave up.
                    raise SystemExit(f"A draft was answered with {status}: {answer}")
                return time.perf_counter() - began

            save_draft()
            for name, command in COMMANDS.items():
                if name == LIKE and not has_like:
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
    is_met = all(wait <= MOST_SECONDS for name, wait in waits.items() if name != ERASING)
    figure(f"within {MOST_SECONDS} s, but for erasing", "met" if is_met else "MISSED")
    return not is_met


if __name__ == "__main__":
    sys.exit(main())
