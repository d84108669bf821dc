"""Finds instances in a dataset by text and by tag."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Q

from metadata.models import Dataset
from metadata.vocabulary import DIFFICULTIES

# The name of each filter in an address, and the field that it looks at.
FILTERS = {"skill": "skills", "domain": "domains", "difficulty": "difficulty", "task": "task", "subset": "subsets"}
MOST_SEARCH_WORDS = 20


class Option(NamedTuple):
    value: str
    label: str
    instances: int


class Facet(NamedTuple):
    name: str
    chosen: str
    options: list[Option]


@dataclass(frozen=True)
class Found:
    total: int
    ids: list[int]
    facets: list[Facet]


def find_instances(dataset: Dataset, query: Mapping[str, Any]) -> Found:
    """The current instances that have every word of `q` and every chosen tag, in file order."""
    instances = dataset.instances.filter(superseded_at=None).order_by("position")
    # SQLite cannot look inside JSON lists, and the counts need every instance's tags anyway.
    tags = {pk: [_as_list(tag) for tag in row] for pk, *row in instances.values_list("pk", *FILTERS.values())}
    ids = list(tags)
    if search := query.get("q", "").replace("\0", "").strip():
        words = [
            Q(instruction__icontains=word) | Q(reference__icontains=word) | Q(context__icontains=word)
            for word in search[:1000].split()[:MOST_SEARCH_WORDS]
        ]
        matches = instances.filter(Q(*words) | Q(key=search)).values_list("pk", "key")
        ids = [pk for pk, key in sorted(matches, key=lambda match: match[1] != search) if pk in tags]

    facets = []
    for place, name in enumerate(FILTERS):
        counts = Counter(value for row in tags.values() for value in row[place])
        if chosen := query.get(name, ""):
            ids = [pk for pk in ids if chosen in tags[pk][place]]
            counts.setdefault(chosen, 0)
        if counts:
            options = [Option(value, _label(name, value), counts[value]) for value in sorted(counts, key=str.casefold)]
            facets.append(Facet(name, chosen, options))
    return Found(len(tags), ids, facets)


def difficulty_label(level: int | None) -> str:
    return f"{level} · {DIFFICULTIES[level]}" if level in DIFFICULTIES and level else ""


def _label(name: str, value: str) -> str:
    levels = {str(level): difficulty_label(level) for level in DIFFICULTIES} if name == "difficulty" else {}
    return levels.get(value, value)


def _as_list(tag: list[str] | str | int | None) -> list[str]:
    if isinstance(tag, list):
        return tag
    return [str(tag)] if tag else []
