"""A judge's throughput and memory, with a labeler at work meanwhile. The exit status is 1 if a target is missed."""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime

from tests.benchmarks.harness import ROOT, add_baseline, figure, heading, percentile, scratch_store
from tests.servers import serving

LATENCY, IN_FLIGHT, SYSTEMS = 0.5, 64, 5
LIMIT = IN_FLIGHT / LATENCY
SMALL, MEDIUM, LARGE = 2_500, 6_400, 25_500
LEAST_SHARE, MOST_GROWTH = 0.97, 1.25
SKILLS = ["Factuality", "Readability", "Conciseness"]
# With prices and a cap, so that every call is also reserved for.
JUDGE = ("judge", "study", "--model", "model", "--concurrency", IN_FLIGHT)
BUDGET = ("--input-price", 1, "--output-price", 4, "--spending-cap", 1000)


def words(generator, count):
    return " ".join("".join(generator.choices("etaoinshrdlu", k=5)) for _ in range(count))


@contextmanager
def study_of(calls, latency, checkout=ROOT):
    """A store with that many responses, pointed at a stand-in in a process of its own; and a labeler's token."""
    generator = random.Random(0)
    command = [sys.executable, "-m", "tests.judging.standin", "0", "--latency", str(latency)]
    with (
        scratch_store(checkout) as store,
        subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as standin,
    ):
        try:
            store.env["OPENAI_BASE_URL"] = standin.stdout.readline().strip().partition("=")[2]
            instances, responses = store.folder / "instances.jsonl", store.folder / "responses.jsonl"
            with instances.open("w") as first, responses.open("w") as second:
                for n in range(calls // SYSTEMS):
                    texts = {"instruction": words(generator, 50), "reference": words(generator, 80)}
                    print(json.dumps({"id": n, "skills": SKILLS} | texts), file=first)
                    for system in range(SYSTEMS):
                        row = {"instance": n, "system": f"system-{system}", "text": words(generator, 150)}
                        print(json.dumps(row), file=second)
            store("import_instances", instances, "--dataset", "data")
            store("import_responses", responses, "--dataset", "data")
            token = store("add_user", "labeler-1", "--role", "labeler", "--token").stdout.strip()
            store("create_study", "study", "--dataset", "data", "--labelers", "labeler-1", "--sample", min(400, n))
            yield store, token
        finally:
            standin.kill()


def bare_threads(url, calls):
    """Calls a second through the same client, with nothing stored."""
    import openai

    text = f"<<<BEGIN RESPONSE a>>>\n{words(random.Random(0), 600)}\n<<<END RESPONSE a>>>\n## Factuality"
    body = {"model": "model", "messages": [{"role": "user", "content": text}]}
    with openai.OpenAI(base_url=url, api_key="none", max_retries=0) as client, ThreadPoolExecutor(IN_FLIGHT) as pool:
        began = time.monotonic()
        list(pool.map(lambda _: client.post("/chat/completions", body=body, cast_to=str), range(calls)))
        return calls / (time.monotonic() - began)


def keep_labeling(site, token, finished):
    """Two items a second, far faster than a person. Gives each request's status and seconds."""
    seen = []

    def post(path, body=None):
        began = time.monotonic()
        status, answer = site.request("POST", f"/api/v1/{path}/", token, body)
        seen.append((status, time.monotonic() - began))
        return answer if status == 200 else None

    while not finished.wait(0.5):
        if sheet := post("studies/study/next"):
            pairs = [(response["id"], skill["key"]) for response in sheet["responses"] for skill in sheet["skills"]]
            scores = [{"response": response, "skill": skill, "score": 4} for response, skill in pairs]
            post(f"assignments/{sheet['id']}/submit", {"scores": scores})
    return seen


def run_seconds(store, calls):
    """From the run's start to its first request, and to its end, as the run itself recorded them."""
    [path] = (store.folder / "home").glob("*.sqlite3")
    with closing(sqlite3.connect(path)) as database:
        [times] = database.execute("SELECT resumed_at, finished_at FROM judging_run")
        [[done]] = database.execute("SELECT count(*) FROM judging_call WHERE state = 'done' AND attempts = 1")
        [[saved, took]] = database.execute("SELECT finished_at, seconds FROM judging_call ORDER BY id LIMIT 1")
    if done != calls:
        raise SystemExit(f"Only {done:,} of {calls:,} calls were done at the first attempt.")
    began, ended, saved = map(datetime.fromisoformat, (*times, saved))
    return (saved - began).total_seconds() - took, (ended - began).total_seconds()


def show_rate(name, rate):
    figure(name, f"{rate:.1f} a second, {rate / LIMIT:.1%} of the limit")


def throughput(calls, checkout=ROOT):
    with study_of(calls, LATENCY, checkout) as (store, token):
        if checkout == ROOT:
            show_rate("bare threads", bare_threads(store.env["OPENAI_BASE_URL"], calls))
        finished = threading.Event()
        # The server has no endpoint, so that the command is the only worker.
        with serving(store, OPENAI_BASE_URL="") as site, ThreadPoolExecutor(1) as pool:
            labeling = pool.submit(keep_labeling, site, token, finished)
            try:
                judge = store(*JUDGE, *BUDGET)
            finally:
                finished.set()
            statuses, seconds = zip(*labeling.result(), strict=True)
        (start_up, whole), errors = run_seconds(store, calls), sum(status not in (200, 204) for status in statuses)
    show_rate(f"judge, {calls:,} calls", rate := calls / whole)
    show_rate(f"  from its first call, at {start_up:.1f} s", calls / (whole - start_up))
    show_rate("  as a whole command", calls / judge.seconds)
    figure("CPU a call, with start-up", f"{1000 * judge.cpu_seconds / calls:.1f} ms")
    waits = f"median {1000 * percentile(seconds, 0.5):.0f} ms, longest {1000 * max(seconds):.0f} ms"
    figure("labeler", f"{len(statuses)} requests, {errors} errors, {waits}")
    figure("load", f"{os.getloadavg()[0]:.1f}")
    return rate / LIMIT >= LEAST_SHARE and not errors


def memory():
    """With no latency, which is quicker and the harder case, since replies come faster than they are saved."""
    peaks = []
    for calls in (SMALL, LARGE):
        with study_of(calls, 0) as (store, _):
            judge = store(*JUDGE, *BUDGET)
            figure(f"peak memory, {calls:,} calls", f"{judge.peak_megabytes:.0f} MB")
            figure("  with no latency", f"{calls / run_seconds(store, calls)[1]:.0f} a second")
        peaks.append(judge.peak_megabytes)
    return peaks[1] <= MOST_GROWTH * peaks[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["throughput", "memory"], help="default: both")
    parser.add_argument("--calls", type=int, default=MEDIUM, help=f"for throughput; a multiple of {SYSTEMS}")
    add_baseline(parser)
    options = parser.parse_args()
    heading("judge")
    # Memory first: a child's peak is never counted as less than this process had when it started the child.
    met = [options.part == "throughput" or memory(), options.part == "memory" or throughput(options.calls)]
    if options.baseline and options.part != "memory":
        heading("judge, baseline")
        throughput(options.calls, options.baseline)
    sys.exit(0 if all(met) else "A target was missed.")
