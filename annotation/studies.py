"""Making and finding studies."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, QuerySet

from annotation.models import Criterion, Item, Panel, Study
from annotation.panel.members import add_labelers
from annotation.panel.sample import draw_main_sample
from annotation.preferences.asking import check_asking, rubric_for
from annotation.preferences.pairs import DEFAULT_PAIRS, freeze_pairs
from annotation.skill_choice import SkillChoice
from metadata.datasets import get_dataset
from metadata.files import Source
from metadata.models import (
    MOST_SKILLS_OF_A_SMALL_RUBRIC,
    Dataset,
    InstanceQuerySet,
    Response,
    Rubric,
    Skill,
    Subquestion,
    System,
)
from metadata.splitting import instances_in
from metadata.subquestions.editing import ids_in_subset
from metadata.support.access import User
from metadata.support.bulk import insert_rows
from metadata.support.errors import Problem, Refused
from metadata.support.names import check_name, suggestion
from metadata.support.names_in_store import lock_names

MOST_LABELERS_PER_INSTANCE = 50
LARGEST_SEED = 2**31 - 1


def get_study(name: str) -> Study:
    study = Study.objects.select_related("dataset", "rubric", "panel").filter(name=name).first()
    if study is None:
        known = Study.objects.values_list("name", flat=True)
        raise Refused(Problem(f"There is no study '{name}'.", suggestion(name, known)))
    return study


@transaction.atomic
def create_study(
    name: str,
    dataset: str,
    *,
    systems: Sequence[str] = (),
    split: str = "",
    rubric: str | None = None,
    labelers: Sequence[User] = (),
    researchers: Sequence[User] = (),
    sample: int | None = None,
    ids: Source | None = None,
    seed: int = 0,
    labelers_per_instance: int = 3,
    subset: str = "",
    subquestions: bool = False,
    asks: str = Study.Asks.SCORES,
    per_skill: bool = False,
    pairs_per_instance: int | None = None,
) -> Study:
    """A study of every instance that one of the systems answered. With labelers, it is open at once.

    With `subquestions`, it takes only the instances that have approved ones, and scores those in place of skills.
    One that `asks` for pairs or a ranking takes only the instances that two of the systems answered.
    """
    check_name(name, "study")
    lock_names(Study)
    if Study.objects.filter(name=name).exists():
        raise Refused(Problem(f"There is a study '{name}' already.", "Choose another name."))
    if not 1 <= labelers_per_instance <= MOST_LABELERS_PER_INSTANCE:
        raise Refused(f"An instance can have 1 to {MOST_LABELERS_PER_INSTANCE} labelers.")
    if not 0 <= seed <= LARGEST_SEED:
        raise Refused(f"The seed must be between 0 and {LARGEST_SEED}.")
    source = get_dataset(dataset, lock=True)
    chosen = systems_named(source, systems)
    check_asking(asks, len(chosen), per_skill=per_skill, pairs_per_instance=pairs_per_instance)
    study = Study.objects.create(
        name=name,
        dataset=source,
        rubric=rubric_for(asks, rubric, per_skill=per_skill or subquestions),
        seed=seed,
        asks=asks,
        pairs_per_instance=(pairs_per_instance or DEFAULT_PAIRS) if asks == Study.Asks.PAIRS else None,
    )
    study.systems.set(chosen)
    study.researchers.set(researchers)

    instances = instances_in(source, split)
    if subset:
        instances = instances.filter(pk__in=ids_in_subset(source, subset))
    answered = instances.filter(pk__in=answered_by(chosen, answers__gte=2 if study.compares else 1))
    if study.compares and not answered.exists():
        raise Refused(Problem("No instance has responses from two of these systems.", "Choose other systems."))
    _freeze_items(study, _candidates(answered, study.rubric, seed, subquestions))
    if study.compares:
        freeze_pairs(study)
    state = Panel.State.OPEN if labelers else Panel.State.DRAFT
    Panel.objects.create(
        study=study, state=state, labelers_per_instance=labelers_per_instance, tolerance=study.rubric.usual_tolerance
    )
    draw_main_sample(study, sample, ids)
    add_labelers(study, labelers)
    return study


def systems_named(dataset: Dataset, names: Sequence[str]) -> list[System]:
    """The dataset's systems with these names, or all of them when there are no names."""
    known = {system.name: system for system in dataset.systems.all()}
    if not known:
        raise Refused(Problem(f"Dataset '{dataset}' has no responses.", "Load some first, with import_responses."))
    if unknown := [name for name in names if name not in known]:
        raise Refused(Problem(f"Dataset '{dataset}' has no system '{n}'.", suggestion(n, known)) for n in unknown)
    return [known[name] for name in dict.fromkeys(names or known)]


def answered_by(systems: Iterable[System], **conditions: int) -> QuerySet[Response, Any]:
    """The ids of the instances whose number of `answers` from these systems meets the conditions."""
    by_instance = Response.objects.filter(system__in=systems).order_by().values("instance")
    return by_instance.annotate(answers=Count("pk")).filter(**conditions).values("instance")


@dataclass
class _Candidate:
    instance_id: int
    key: str
    criteria: list[tuple[Skill, str]]  # Each with its subquestion, or "" for the skill's own.


def _asked(instances: InstanceQuerySet, rubric: Rubric, subquestions: bool) -> dict[int, list[tuple[str, str]]]:
    """What each instance that may take part is scored on: skills' names, with subquestions or without."""
    if not subquestions:
        tags = dict(instances.values_list("pk", "skills"))
        choice = SkillChoice(rubric, tags.values())
        return {pk: [(name, "") for name in choice.skills(names)] for pk, names in tags.items()}
    asked: dict[int, list[tuple[str, str]]] = {}
    retagged = {}
    approved = Subquestion.objects.filter(instance__in=instances, approved=True)
    for pk, key, names, skill, text in approved.values_list(
        "instance", "instance__key", "instance__skills", "skill", "text"
    ):
        asked.setdefault(pk, []).append((skill, text))
        if skill not in names:
            retagged[key] = skill
    if retagged:
        message = f"A subquestion is tied to a skill that {_some(list(retagged), 'no longer need')}."
        raise Refused(Problem(message, "Change or remove it on the dataset's Subquestions page."))
    if not asked:
        raise Refused(
            Problem("These instances have no approved subquestion.", "Draft or import some, and approve them.")
        )
    return asked


def _candidates(instances: InstanceQuerySet, rubric: Rubric, seed: int, subquestions: bool) -> list[_Candidate]:
    """The instances with their skills, in the study's random order."""
    by_name = {skill.name.casefold(): skill for skill in rubric.skills.all()}
    asked, candidates, untagged = _asked(instances, rubric, subquestions), [], []
    foreign: dict[str, list[str]] = {}
    for pk, key in instances.values_list("pk", "key"):
        if pk not in asked:
            continue
        names = list(dict.fromkeys(name for name, _ in asked[pk]))
        if not names:
            untagged.append(key)
        for name in names:
            if name.casefold() not in by_name:
                foreign.setdefault(name, []).append(key)
        criteria = [(by_name[name.casefold()], text) for name, text in asked[pk] if name.casefold() in by_name]
        candidates.append(_Candidate(pk, key, criteria))

    small = f"A rubric of up to {MOST_SKILLS_OF_A_SMALL_RUBRIC} skills needs no tags."
    cure = "Choose a rubric that has it." if subquestions else f"Choose a rubric that has it. {small}"
    problems = [
        Problem(f"Rubric '{rubric.name}' has no skill '{name}', which {_some(keys)}.", cure)
        for name, keys in foreign.items()
    ]
    if untagged:
        cure = f"Have a model tag them on the dataset's Tags page (flaskeval tag), or import a `skills` column. {small}"
        problems.append(Problem(f"There is nothing to score without skills, which {_some(untagged, 'lack')}.", cure))
    if not candidates:
        problems.append(Problem("These systems have answered no instance.", "Choose other systems."))
    if problems:
        raise Refused(problems)
    # A hash and not a shuffle, so that a seed draws the same sample whatever the file's order or Python's version.
    return sorted(candidates, key=lambda candidate: hashlib.sha256(f"{seed}:{candidate.key}".encode()).digest())


def _some(keys: list[str], verb: str = "name") -> str:
    more = f" and {len(keys) - 5:,} more" if len(keys) > 5 else ""
    return f"instance {keys[0]} {verb}s" if len(keys) == 1 else f"instances {', '.join(keys[:5])}{more} {verb}"


def _freeze_items(study: Study, candidates: list[_Candidate]) -> None:
    rows = [(study.pk, candidate.instance_id, n) for n, candidate in enumerate(candidates)]
    insert_rows(Item, rows, ["study", "instance", "position"])
    item_of = dict(study.items.values_list("instance", "pk"))
    # Labelers see criteria's ids. Numbered in the sample's order, they would mark out the hidden checks.
    in_file_order = sorted(candidates, key=lambda candidate: candidate.instance_id)
    criteria = [(item_of[each.instance_id], skill.pk, text) for each in in_file_order for skill, text in each.criteria]
    insert_rows(Criterion, criteria, ["item", "skill", "subquestion"])
