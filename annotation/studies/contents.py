"""What a new study will hold, and on which skills. It is worked out from plain rows, so that no lock is needed."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

from metadata.lib.errors import Problem, Refused
from metadata.models import MOST_SKILLS_OF_A_SMALL_RUBRIC, Rubric, System
from metadata.rubrics.versions import known_skills


class Rule(Enum):
    NAMED = "tagged for this rubric"
    UNTAGGED = "without skill tags"
    TAGGED_FOR_ANOTHER = "tagged for another rubric"


class SkillChoice:
    """An instance gets the skills that it names. If it names none, or another rubric's, it gets all of a small one."""

    def __init__(self, rubric: Rubric, tags: Iterable[Sequence[str]]) -> None:
        """`tags` has the skills that each of the study's instances names."""
        self._is_small = rubric.is_small
        self._own = list(rubric.skills.values_list("name", flat=True))
        self._foreign = {name.casefold() for names in tags for name in names} - set(map(str.casefold, self._own))
        by_rubric: dict[int, set[str]] = {}
        for pk, name in known_skills().values_list("rubric", "name"):
            by_rubric.setdefault(pk, set()).add(name.casefold())
        self._others = [names for names in by_rubric.values() if names & self._foreign]

    def rule(self, names: Sequence[str]) -> Rule:
        if not self._is_small:
            return Rule.NAMED
        if not names:
            return Rule.UNTAGGED
        # Among instances tagged for FLASK, a lone Completeness is FLASK's, although this rubric may have one too.
        folded = set(map(str.casefold, names))
        is_foreign = folded & self._foreign or any(folded <= other for other in self._others)
        return Rule.TAGGED_FOR_ANOTHER if is_foreign else Rule.NAMED

    def skills(self, names: Sequence[str]) -> Sequence[str]:
        return names if self.rule(names) is Rule.NAMED else self._own


@dataclass(frozen=True)
class Material:
    """All that a study is made from. Two readings are equal if they would give the same study."""

    dataset_id: int
    systems: list[System]
    rubric: Rubric
    skills: list[tuple[int, str]]  # The rubric's: id and name.
    instances: list[tuple[int, str, str]]  # Id, key, and skills as JSON, which is quicker to compare than to parse.
    subquestions: list[tuple[int, str, str]] | None  # Instance, skill and text. None if skills are scored.
    responses: list[tuple[int, int, int]]  # Instance, system and id. Only for a study that compares.


@dataclass
class Candidate:
    instance_id: int
    key: str
    criteria: list[tuple[int, str]]  # Each skill's id with its subquestion, or "" for the skill's own.


def _asked(material: Material, beside: Sequence[Sequence[str]]) -> dict[int, list[tuple[str, str]]]:
    """What each instance that may take part is scored on: skills' names, with subquestions or without."""
    tags = {pk: json.loads(names) for pk, _, names in material.instances}
    if material.subquestions is None:
        choice = SkillChoice(material.rubric, [*tags.values(), *beside])
        return {pk: [(name, "") for name in choice.skills(names)] for pk, names in tags.items()}
    asked: dict[int, list[tuple[str, str]]] = {}
    for pk, skill, text in material.subquestions:
        if pk in tags:
            asked.setdefault(pk, []).append((skill, text))
    retagged = [key for pk, key, _ in material.instances if any(name not in tags[pk] for name, _ in asked.get(pk, ()))]
    if retagged:
        message = f"A subquestion is tied to a skill that {_some(retagged, 'no longer need')}."
        raise Refused(Problem(message, "Change or remove it on the dataset's Subquestions page."))
    if not asked:
        raise Refused(
            Problem("These instances have no approved subquestion.", "Draft or import some, and approve them.")
        )
    return asked


def candidates_of(material: Material, seed: int, beside: Sequence[Sequence[str]] = ()) -> list[Candidate]:
    """The instances with their skills, in the study's random order. `beside` has the tags of those that it has."""
    rubric, subquestions = material.rubric, material.subquestions is not None
    by_name = {name.casefold(): pk for pk, name in material.skills}
    asked, candidates, untagged = _asked(material, beside), [], []
    foreign: dict[str, list[str]] = {}
    for pk, key, _ in material.instances:
        if pk not in asked:
            continue
        names = list(dict.fromkeys(name for name, _ in asked[pk]))
        if not names:
            untagged.append(key)
        for name in names:
            if name.casefold() not in by_name:
                foreign.setdefault(name, []).append(key)
        criteria = [(by_name[name.casefold()], text) for name, text in asked[pk] if name.casefold() in by_name]
        candidates.append(Candidate(pk, key, criteria))

    small = f"A rubric of up to {MOST_SKILLS_OF_A_SMALL_RUBRIC} skills needs no tags."
    hint = "Choose a rubric that has it." if subquestions else f"Choose a rubric that has it. {small}"
    problems = [
        Problem(f"Rubric '{rubric.name}' has no skill '{name}', which {_some(keys)}.", hint)
        for name, keys in foreign.items()
    ]
    if untagged:
        hint = f"Have a model tag them on the dataset's Tags page (flaskeval tag), or import a `skills` column. {small}"
        problems.append(Problem(f"There is nothing to score without skills, which {_some(untagged, 'lack')}.", hint))
    if not candidates:
        problems.append(Problem("These systems have answered no instance.", "Choose other systems."))
    if problems:
        raise Refused(problems)
    return sorted(candidates, key=lambda candidate: place_in_order(candidate.key, seed))


def place_in_order(key: str, seed: int) -> bytes:
    """A hash and not a shuffle, so that a seed draws the same sample whatever the file's order or Python's version."""
    return hashlib.sha256(f"{seed}:{key}".encode()).digest()


def _some(keys: list[str], verb: str = "name") -> str:
    more = f" and {len(keys) - 5:,} more" if len(keys) > 5 else ""
    return f"instance {keys[0]} {verb}s" if len(keys) == 1 else f"instances {', '.join(keys[:5])}{more} {verb}"
