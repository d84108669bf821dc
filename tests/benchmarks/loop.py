"""The labeling loop: submit a whole instance, then fetch the next. The exit status is 1 if a target is missed."""

import argparse
import inspect
import json
import math
import os
import random
import shlex
import sqlite3
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import requests

from tests.benchmarks import large_store
from tests.benchmarks.harness import ROOT, add_baseline, figure, heading, percentile, scratch_store
from tests.benchmarks.judge import SKILLS, words
from tests.servers import serving

SYSTEMS = ("chatgpt", "bard", "vicuna_13b", "alpaca_13b")
INSTANCES = 1_700
WARM_UP, ALONE, TEAM, EACH = 3, 100, 8, 25
LEAD = 5_000
LEAST_GAIN, MOST_FOR_ANOTHER_WAY, MOST_GROWTH = 3, 1.2, 1.5
# By name. The pairs make 18 preferences an instance, and the ranking 6.
STUDIES = {"scores": (), "pairs": ("--ask", "pairs", "--per-skill"), "ranking": ("--ask", "ranking")}
WAYS = {"api": ("scores", "api"), "page": ("scores", "page"), "pairs": ("pairs", "api"), "ranking": ("ranking", "api")}


class Labeler:
    """Uses the API with a token, or sends what the page sends, with its cookies."""

    def __init__(self, site, study, keys, route):
        self.api, self.study, self.sent = f"{site.url}/api/v1", study, {}
        self.http = requests.Session()
        self.http.trust_env = False
        if route == "api":
            self.http.headers["Authorization"] = f"Bearer {keys['token']}"
        else:
            self.http.cookies.set("flaskeval_session", keys["session"])
            self.http.get(f"{site.url}/studies/{study}/label/").raise_for_status()
            self.http.headers.update({"X-CSRFToken": self.http.cookies["csrftoken"], "Origin": site.url})
        self.sheet = self.post(f"studies/{study}/next")

    def post(self, path, body=None):
        answer = self.http.post(f"{self.api}/{path}/", json=body)
        if answer.status_code != 200:
            raise SystemExit(f"{path} answered {answer.status_code}: {answer.text}")
        return answer.json()

    def loop(self):
        """Gives its milliseconds."""
        began, sheet = time.perf_counter(), self.sheet
        body, stored = answers_to(sheet)
        self.post(f"assignments/{sheet['id']}/submit", body | {"seconds": 60})
        self.sheet = self.post(f"studies/{self.study}/next")
        self.sent[sheet["id"]] = stored
        return 1000 * (time.perf_counter() - began)


def answers_to(sheet):
    """A submit's body; and the table, the number and the sum of the verdicts that it makes. A tie counts as 1."""

    def rows(about, answer, of):
        places = [each["id"] for each in sheet[f"{about}s"]]
        return [{about: place, "skill": skill["key"], answer: of(place)} for place in places for skill in skills]

    skills, number = sheet["skills"], 1 + sheet["id"] % 5
    if sheet["asks"] == "scores":
        scores = rows("response", "score", lambda _: number)
        return {"scores": scores}, ("score", len(scores), number * len(scores))
    if sheet["asks"] == "pairs":
        preferences = rows("pair", "winner", lambda place: "tie" if place == 1 else "ab"[number % 2])
        return {"preferences": preferences}, ("preference", len(preferences), len(skills))
    pairs = math.comb(len(sheet["responses"]), 2)
    ranks = rows("response", "rank", lambda place: max(place, 2))
    return {"ranks": ranks}, ("preference", pairs * len(skills), len(skills))


@dataclass
class Trial:
    """Some labelers who work at once, with no pause, and the figures of each time that they did."""

    site: object
    labelers: list[Labeler]
    loops: int
    runs: list[dict] = field(default_factory=list)

    def run(self):
        self._work(WARM_UP)
        began, used = time.perf_counter(), processor_seconds(self.site.process.pid)
        spans = self._work(self.loops)
        self.runs.append(
            {
                "median_ms": statistics.median(spans),
                "p95_ms": percentile(spans, 0.95),
                "loops_per_s": len(spans) / (time.perf_counter() - began),
                "processor_ms": 1000 * (processor_seconds(self.site.process.pid) - used) / len(spans),
            }
        )

    def _work(self, loops):
        with ThreadPoolExecutor(len(self.labelers)) as pool:
            parts = pool.map(lambda labeler: [labeler.loop() for _ in range(loops)], self.labelers)
            return [span for part in parts for span in part]


def processor_seconds(pid):
    """NaN where there is no /proc."""
    with suppress(OSError):
        user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return float("nan")


def middle(runs):
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def show(name, figures):
    line = "{median_ms:5.1f} ms, p95 {p95_ms:5.1f} ms, {loops_per_s:5.1f} a second".format(**figures)
    figure(name, line + (", server {processor_ms:.1f} ms".format(**figures) if "processor_ms" in figures else ""))


def small_studies(store):
    """FLASK's instances and four systems' responses, or generated texts of like size."""
    if data := os.environ.get("FLASKEVAL_REFERENCE_DATA"):
        instances = Path(data, "flask", "flask_evaluation.jsonl")
        responses = [Path(data, "flask", "responses", f"{system}.jsonl") for system in SYSTEMS]
    else:
        generator, instances = random.Random(0), store.folder / "instances.jsonl"
        responses = [store.folder / f"{system}.jsonl" for system in SYSTEMS]
        texts = ({"instruction": words(generator, 70), "reference": words(generator, 90)} for _ in range(INSTANCES))
        instances.write_text("\n".join(json.dumps({"id": n, "skills": SKILLS} | row) for n, row in enumerate(texts)))
        for path in responses:
            rows = ({"instance": n, "text": words(generator, 170)} for n in range(INSTANCES))
            path.write_text("\n".join(map(json.dumps, rows)))
    store("import_instances", instances, "--dataset", "data")
    store("import_responses", *responses, "--dataset", "data")
    store("add_user", "first", "--role", "labeler")
    for name, asking in STUDIES.items():
        store("create_study", name, "--dataset", "data", "--labelers", "first", "--sample", INSTANCES, *asking)


def add_members(studies):
    """Runs inside the store. Puts each user on their study's panel, and prints a token and a sign-in for each."""
    import json

    from django.test import Client

    from annotation.models import Rater, Study
    from flaskeval.accounts.models import User
    from flaskeval.accounts.users import add_user, issue_token

    keys = {}
    for name, study in studies.items():
        user = User.objects.filter(username=name).first() or add_user(name, "labeler")
        place = {"name": name, "kind": Rater.Kind.HUMAN, "on_panel": True}
        Rater.objects.get_or_create(place, study=Study.objects.get(name=study), user=user)
        browser = Client()
        browser.force_login(user)
        keys[name] = {"token": issue_token(user), "session": browser.session.session_key}
    print(json.dumps(keys))


def get_ahead(study, name, count):
    """Runs inside the store. The labeler has submitted the next `count` draws, which nobody else has begun."""
    from django.db import transaction
    from django.utils import timezone

    from annotation.models import Assignment, Rater, SampledItem

    rater, now = Rater.objects.get(study__name=study, name=name), timezone.now()
    draws = SampledItem.objects.filter(round__study=rater.study, is_complete=False).order_by("position")[:count]
    done = {"rater": rater, "slot": 0, "state": "submitted", "edition": 1, "claimed_at": now, "submitted_at": now}
    with transaction.atomic():
        Assignment.objects.bulk_create(Assignment(sampled=draw, **done) for draw in draws)


def inside(store, function, *arguments):
    """As text, since a baseline has a module of this name too."""
    code = f"{inspect.getsource(function)}\n{function.__name__}(*{arguments!r})"
    return store("shell", "--no-imports", "--command", code).stdout


def trials_on(stack, store, teams):
    """`teams` gives each trial's study, its route and the names of its labelers."""
    keys = json.loads(inside(store, add_members, {name: study for study, _, names in teams.values() for name in names}))
    site, trials = stack.enter_context(serving(store)), {}
    for title, (study, route, names) in teams.items():
        labelers = [Labeler(site, study, keys[name], route) for name in names]
        trials[title] = Trial(site, labelers, ALONE if len(names) == 1 else EACH)
    stack.callback(check_stored, store, list(trials.values()))
    return trials


def small_trials(stack, checkout=ROOT):
    small_studies(store := stack.enter_context(scratch_store(checkout)))
    teams = {
        f"{way}, {size}": (*WAYS[way], [f"{way}-{size}-{number}" for number in range(size)])
        for size in (1, TEAM)
        for way in WAYS
    }
    return trials_on(stack, store, teams)


def check_stored(store, trials):
    sent = {pk: sums for trial in trials for labeler in trial.labelers for pk, sums in labeler.sent.items()}
    with closing(sqlite3.connect(store.folder / "home" / "flaskeval.sqlite3")) as database:
        query = """
            SELECT 'score', count(*), sum(value) FROM annotation_score WHERE assignment_id = :pk GROUP BY assignment_id
            UNION ALL SELECT 'preference', count(*), sum(winner = 'tie') FROM annotation_preference
            WHERE assignment_id = :pk GROUP BY assignment_id
        """
        wrong = [pk for pk, sums in sent.items() if database.execute(query, {"pk": pk}).fetchall() != [sums]]
    if wrong:
        raise SystemExit(f"The verdicts of {len(wrong):,} of {len(sent):,} submits are not stored as they were sent.")
    figure("stored as sent", f"{sum(count for _, count, _ in sent.values()):,} verdicts of {len(sent):,} submits")


def compare(name, ratio, *, least=0, most=float("inf")):
    met = least <= ratio <= most
    figure(name, f"{ratio:.2f} times{'' if met else ', which misses the target'}")
    return met


def large_trials(stack):
    store, (veteran, ahead, *others) = stack.enter_context(scratch_store()), large_store.LABELERS
    large_store.build(store)
    inside(store, get_ahead, large_store.STUDY, ahead, LEAD)
    teams = {"large store, 1": [veteran], "large store, far ahead": [ahead], f"large store, {TEAM}": others}
    return trials_on(stack, store, {title: (large_store.STUDY, "api", names) for title, names in teams.items()})


def verdicts(ours, peer):
    def slower(title, than):
        """By a loop's time for one labeler, and by loops a second for several."""
        if title.endswith(f" {TEAM}"):
            return than["loops_per_s"] / ours[title]["loops_per_s"]
        return ours[title]["median_ms"] / than["median_ms"]

    alone, together = ours["api, 1"], ours[f"api, {TEAM}"]
    for title in ours:
        if not title.startswith(("api", "baseline")):
            most = MOST_GROWTH if title.startswith("large") else MOST_FOR_ANOTHER_WAY
            than = together if title.endswith(f" {TEAM}") else alone
            yield compare(f"{title}: slower by", slower(title, than), most=most)
    if peer:
        for size, name in ((1, "one"), (TEAM, "eight")):
            show(f"the peer, {size}", theirs := middle([run[name] for run in peer]))
            for route in ("api", "page"):
                yield compare(f"{route}, {size}: quicker by", 1 / slower(f"{route}, {size}", theirs), least=LEAST_GAIN)


def measure(options, stack):
    trials, peer = small_trials(stack), []
    if options.baseline:
        trials |= {f"baseline: {title}": trial for title, trial in small_trials(stack, options.baseline).items()}
    if options.part != "small":
        trials |= large_trials(stack)
    # In turns, so that a slow minute of the machine's falls on all alike.
    for _ in range(options.turns):
        for trial in trials.values():
            trial.run()
        if options.peer:
            peer.append(
                json.loads(subprocess.run(shlex.split(options.peer), check=True, stdout=subprocess.PIPE).stdout)
            )
    ours = {title: middle(trial.runs) for title, trial in trials.items()}
    for title, figures in ours.items():
        show(title, figures)
    return list(verdicts(ours, peer))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="COMMAND", help="measures another tool; see docs/performance.md")
    parser.add_argument("--part", choices=["small"], help="leave out the large store")
    parser.add_argument("--turns", type=int, default=5, choices=range(1, 6), help="default: 5")
    add_baseline(parser)
    heading("loop")
    with ExitStack() as stack:
        met = measure(parser.parse_args(), stack)
    figure("load", f"{os.getloadavg()[0]:.1f}")
    sys.exit(0 if all(met) else "A target was missed.")
