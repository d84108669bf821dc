"""Builds the data that tests share, through the product's own actions."""

import json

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
