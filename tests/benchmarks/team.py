"""200 labelers at a human pace during a judge's run, on PostgreSQL, Redis, gunicorn and two Celery workers.

The exit status is 1 after any error, fourth label or lost submit, or if claims are slow.
"""

import argparse
import http.client
import json
import os
import random
import secrets
import subprocess
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

from tests.benchmarks.harness import ROOT, add_baseline, figure, heading, percentile, scratch_store
from tests.benchmarks.judge import SKILLS, words
from tests.team.commands import WebCommand, WorkerCommand
from tests.team.services import Postgres, Redis, team_env, until

SYSTEMS, PER_INSTANCE = 4, 3
SECONDS_AN_INSTANCE = (20, 40)
LATENCY, IN_FLIGHT = 2.0, 64
SLOWEST_CLAIM = 0.2  # Seconds, at the 95th percentile.
PAGE_TIMEOUT = 20  # After this long, the page says "Not saved".

SIGN_IN = """
from django.test import Client
from flaskeval.accounts.users import add_user
for number in range({}):
    client = Client()
    client.force_login(add_user(f"labeler-{{number}}", "labeler"))
    print(client.session.session_key)
"""


class Labeler:
    """Sends what the labeling page sends, with its cookies, on a new connection each time as nginx does."""

    def __init__(self, port, session, seed):
        self._port, self._random, csrf = port, random.Random(seed), secrets.token_hex(16)
        cookies = f"flaskeval_session={session}; csrftoken={csrf}"
        self._headers = {"Cookie": cookies, "X-CSRFToken": csrf, "Content-Type": "application/json"}
        self.seconds, self.errors, self.submitted = defaultdict(list), [], 0

    def work(self, leave_at):
        time.sleep(self._random.uniform(0, min(SECONDS_AN_INSTANCE[0], leave_at - time.monotonic())))
        while time.monotonic() < leave_at and (sheet := self._send("POST", "studies/study/next")):
            self._send("GET", f"assignments/{sheet['id']}/formatted")
            self._send("GET", "studies/study/progress")
            self._score(sheet, leave_at)

    def _score(self, sheet, leave_at):
        scores = [
            {"response": response["id"], "skill": skill["key"], "score": self._random.randint(1, 5)}
            for response in sheet["responses"]
            for skill in sheet["skills"]
        ]
        began, pause = time.monotonic(), self._random.uniform(*SECONDS_AN_INSTANCE) / len(scores)
        entered = 0
        while entered < len(scores):
            next_key = began + (entered + 1) * pause
            time.sleep(max(0, min(next_key, leave_at) - time.monotonic()))
            if next_key > leave_at:  # Only after the wait, or the labeler would claim without pause until the end.
                return
            # Keys that are pressed while a draft is on its way share the next one.
            entered = min(len(scores), max(entered + 1, int((time.monotonic() - began) / pause)))
            entries = {"scores": scores[:entered], "comment": "", "seconds": round(entered * pause, 3)}
            entries |= {"version": entered, "edition": sheet["edition"]}
            self._send("PUT", f"assignments/{sheet['id']}/draft", entries)
        self.submitted += bool(self._send("POST", f"assignments/{sheet['id']}/submit", entries))

    def _send(self, method, path, body=None):
        step, began = path.rpartition("/")[2], time.monotonic()
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=PAGE_TIMEOUT)) as connection:
                connection.request(method, f"/api/v1/{path}/", body and json.dumps(body), self._headers)
                answer = connection.getresponse()
                outcome, content = answer.status, answer.read()
        except (OSError, http.client.HTTPException) as error:
            outcome = type(error).__name__
        self.seconds[step].append(time.monotonic() - began)
        if outcome == 200:
            return json.loads(content)
        self.errors.append(f"{step}: {outcome}")
        return None


def make_study(store, labelers, seconds):
    """More work than the judge or the labelers can finish in the time. Gives an admin's token and the sessions."""
    generator = random.Random(0)
    instances, responses = store.folder / "instances.jsonl", store.folder / "responses.jsonl"
    with instances.open("w") as first, responses.open("w") as second:
        for n in range(int((seconds + 60) * max(IN_FLIGHT / LATENCY / SYSTEMS, labelers / SECONDS_AN_INSTANCE[0]))):
            texts = {"instruction": words(generator, 50), "reference": words(generator, 80)}
            print(json.dumps({"id": n, "skills": SKILLS} | texts), file=first)
            for system in range(SYSTEMS):
                row = {"instance": n, "system": f"system-{system}", "text": words(generator, 150)}
                print(json.dumps(row), file=second)
    store("migrate")
    store("import_instances", instances, "--dataset", "data")
    store("import_responses", responses, "--dataset", "data")
    sessions = store("shell", "--no-imports", "--command", SIGN_IN.format(labelers)).stdout.split()
    names = ",".join(f"labeler-{number}" for number in range(labelers))
    store("create_study", "study", "--dataset", "data", "--labelers", names, "--labelers-per-instance", PER_INSTANCE)
    return store("add_user", "admin", "--role", "admin", "--token").stdout.strip(), sessions


def benchmark(count, seconds, checkout=ROOT):
    import psycopg

    with ExitStack() as stack:
        enter = stack.enter_context
        store, postgres, redis = enter(scratch_store(checkout)), enter(Postgres()), enter(Redis())
        command = [sys.executable, "-m", "tests.judging.standin", "0", "--latency", str(LATENCY)]
        standin = enter(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True))
        stack.callback(standin.kill)
        endpoint = standin.stdout.readline().strip().partition("=")[2]
        store.env = team_env(store.folder / "home", postgres.new_database(), redis.url, OPENAI_BASE_URL=endpoint)
        token, sessions = make_study(store, count, seconds)
        web, *workers = (
            enter(kind(store.env, checkout=checkout)) for kind in (WebCommand, WorkerCommand, WorkerCommand)
        )
        database = enter(psycopg.connect(store.env["DATABASE_URL"], autocommit=True))

        def ask(sql):
            return database.execute(sql).fetchone()[0]

        def judged():
            return ask("SELECT count(*) FROM judging_call WHERE state = 'done'")

        order = {"model": "model", "concurrency": IN_FLIGHT}
        status, run = web.site.request("POST", "/api/v1/studies/study/judges/", token, order)
        assert status == 202, run
        judged_before, began, connections = until(judged), time.monotonic(), 0
        labelers = [Labeler(web.port, session, seed) for seed, session in enumerate(sessions)]
        with ThreadPoolExecutor(count) as pool:
            working = [pool.submit(labeler.work, began + seconds) for labeler in labelers]
            while wait(working, timeout=1).not_done:
                clients = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
                connections = max(connections, ask(f"SELECT count(*) FROM pg_stat_activity WHERE {clients}"))
            for each in working:
                each.result()
        calls, took = judged() - judged_before, time.monotonic() - began
        _, run = web.site.request("GET", f"/api/v1/runs/{run['id']}/", token)
        human = "FROM annotation_score WHERE assignment_id IS NOT NULL"
        stored = ask(f"SELECT count(*) {human}")
        most = ask(f"SELECT max(n) FROM (SELECT count(*) AS n {human} GROUP BY criterion_id, response_id) AS units")
        logged = [line for each in (web, *workers) for line in each.log.splitlines() if "Z ERROR " in line]

    submitted = sum(labeler.submitted for labeler in labelers)
    errors = Counter(error for labeler in labelers for error in labeler.errors)
    requests = print_latencies(labelers)
    figure(f"{count} labelers, {took:.0f} s", f"{requests / took:.0f} requests a second, {errors.total()} errors")
    figure("submitted", f"{submitted:,} instances, {stored:,} scores stored, at most {most} labels on a unit")
    figure("judge", f"{calls / took:.1f} calls a second of {IN_FLIGHT / LATENCY:.0f}, {run['failed']} failed")
    figure("database connections", f"at most {connections}")
    figure("load", f"{os.getloadavg()[0]:.1f}")
    faults = [f"{error} ({times} times)" for error, times in errors.items()] + logged[:10]
    claims = [each for labeler in labelers for each in labeler.seconds["next"]]
    if percentile(claims, 0.95) > SLOWEST_CLAIM:
        faults.append(f"More than one claim in twenty took over {SLOWEST_CLAIM} s.")
    if len(claims) > submitted + count:
        faults.append("Labelers claimed more often than they submitted, so their pace was not a human one.")
    if most != PER_INSTANCE:
        faults.append(f"The fullest unit has {most} labels, not {PER_INSTANCE}.")
    if stored != submitted * SYSTEMS * len(SKILLS):
        faults.append("The stored scores are not those of the acknowledged submits.")
    if run["state"] != "running" or run["failed"] or not calls:
        faults.append(f"The judge did not work throughout: it is {run['state']}. {run['pause_reason']}")
    return faults


def print_latencies(labelers):
    """Gives the number of requests."""
    requests = 0
    for step in ("next", "formatted", "progress", "draft", "submit"):
        if taken := [1000 * seconds for labeler in labelers for seconds in labeler.seconds[step]]:
            median, high, highest = (percentile(taken, share) for share in (0.5, 0.95, 1))
            figure(f"{step}, {len(taken):,} times", f"median {median:.0f} ms, 95% {high:.0f}, longest {highest:.0f}")
            requests += len(taken)
    return requests


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labelers", type=int, default=200, help="default: 200")
    parser.add_argument("--seconds", type=int, default=120, help="at least 60, for instances to fill; default: 120")
    add_baseline(parser)
    options = parser.parse_args()
    heading("team")
    faults = benchmark(options.labelers, options.seconds)
    if options.baseline:
        heading("team, baseline")
        for fault in benchmark(options.labelers, options.seconds, options.baseline):
            figure("fault", fault)
    sys.exit("\n".join(faults) or 0)
