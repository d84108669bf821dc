"""Builds the data that tests share, through the product's own actions."""

import json
from datetime import timedelta

from django.utils import timezone

from annotation.access import labeler_in
from annotation.labeling.claims import claim_next
from annotation.labeling.sheet import sheet
from annotation.labeling.work import submit_scores
from annotation.models import Assignment
from annotation.studies import create_study
from flaskeval.accounts.users import add_user
from metadata.files import Source
from metadata.importing import import_instances, import_responses

PASSWORD = "for-tests-only"
SKILLS = ["Factuality", "Readability", "Conciseness"]
SYSTEMS = ["secret-alpha", "secret-beta"]


def jsonl(rows, name="rows.jsonl"):
    return Source(name, "".join(json.dumps(row) + "\n" for row in rows).encode())


def make_dataset(name="data", instances=4, systems=SYSTEMS):
    """`instances` is a count, or rows that override the defaults. Response texts do not name their system."""
    overrides = [{}] * instances if isinstance(instances, int) else instances
    rows = [
        {"id": f"q{n}", "instruction": f"Question {n}?", "reference": f"Answer {n}.", "skills": SKILLS}
        | {"domains": ["Math"], "difficulty": 2}
        | override
        for n, override in enumerate(overrides, 1)
    ]
    import_instances(jsonl(rows), name)
    responses = [
        {"instance": row["id"], "system": system, "text": f"Reply {number} to {row['id']}."}
        for row in rows
        for number, system in enumerate(systems, 1)
    ]
    import_responses([jsonl(responses)], name)
    return name


def make_labelers(count=3, prefix="labeler"):
    return [add_user(f"{prefix}-{n}", "labeler", PASSWORD) for n in range(1, count + 1)]


def make_study(name="study", instances=4, systems=SYSTEMS, **options):
    return create_study(name, make_dataset(f"{name}-data", instances, systems), **options)


def seat(study, user):
    return labeler_in(user, study.name)


def full_scores(sheet, score=4):
    """A complete submit for what `next` gave. `score` is a value, or a function of the response and the skill."""
    pick = score if callable(score) else lambda *_: score
    pairs = [(response, skill) for response in sheet["responses"] for skill in sheet["skills"]]
    return {"scores": [{"response": r["id"], "skill": s["key"], "score": pick(r, s)} for r, s in pairs]}


def label(study, user, score=4, count=1, **extras):
    """The user claims and submits up to `count` assignments, which are returned."""
    done = []
    while len(done) < count and (assignment := claim_next(seat(study, user))):
        submit_scores(assignment, full_scores(sheet(assignment), score) | extras)
        done.append(assignment)
    return done


def let_claims_run_out():
    Assignment.objects.filter(expires_at__isnull=False).update(expires_at=timezone.now() - timedelta(seconds=1))
