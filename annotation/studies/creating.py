"""Making and finding studies."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import Count, Max, QuerySet, TextField
from django.db.models.functions import Cast

from annotation.assignments.overlap import check_overlap, draw_overlap
from annotation.assignments.slots import MOST_LABELERS_PER_INSTANCE
from annotation.models import Criterion, Item, Panel, Study
from annotation.pairs import DEFAULT_PAIRS, check_asking, choose_pairs, insert_pairs, rubric_for
from annotation.panel.members import add_labelers
from annotation.responses import hold_responses
from annotation.reuse.pairs import share_pairs
from annotation.sample.drawing import MAIN_SAMPLE, Selection, add_round, check_size, criteria_by_item, keys_listed
from annotation.sample.rounds import systems_named
from annotation.sample.turns import divide_into_turns
from annotation.studies.contents import Candidate, Material, candidates_of
from annotation.studies.making import check_study_name, making
from metadata.datasets.access import get_dataset
from metadata.datasets.splitting import instances_in
from metadata.datasets.subquestions import ids_in_subset
from metadata.files import Source
from metadata.jobs.work import step
from metadata.lib.access import User
from metadata.lib.errors import Problem, Refused
from metadata.lib.events import Did, record
from metadata.lib.scales import usual_tolerance
from metadata.lib.sql import insert_rows
from metadata.models import Dataset, InstanceQuerySet, Response, Rubric, Subquestion, System

LARGEST_SEED = 2**31 - 1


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
    overlap: float = 1,
    subset: str = "",
    subquestions: bool = False,
    asks: str = Study.Asks.SCORES,
    unit: str = Study.Unit.CONVERSATION,
    per_skill: bool = False,
    pairs_per_instance: int | None = None,
    draft: Study | None = None,
) -> Study:
    """A study of every instance that one of the systems answered. With labelers, it is open at once.

    With `subquestions`, it takes only the instances that have approved ones, and scores those in place of skills.
    One that `asks` for pairs or a ranking takes only the instances that two of the systems answered.

    The contents are worked out before any lock is taken, and again only if what they were made from has changed
    meanwhile. A caller with more to add gives the `draft` that it has from `making`.
    """
    check_study_name(name)
    if not 1 <= labelers_per_instance <= MOST_LABELERS_PER_INSTANCE:
        raise Refused(f"An instance can have 1 to {MOST_LABELERS_PER_INSTANCE} labelers.")
    check_overlap(overlap)
    if not 0 <= seed <= LARGEST_SEED:
        raise Refused(f"The seed must be between 0 and {LARGEST_SEED}.")
    if unit not in Study.Unit.values:
        raise Refused(Problem(f"A study cannot score by '{unit}'.", "Choose conversation or turn."))
    compares = asks != Study.Asks.SCORES
    most_pairs = (pairs_per_instance or DEFAULT_PAIRS) if asks == Study.Asks.PAIRS else None

    def read(*, lock: bool) -> Material:
        source = get_dataset(dataset, lock=lock)
        chosen = systems_named(source, systems)
        check_asking(asks, len(chosen), per_skill=per_skill, pairs_per_instance=pairs_per_instance)
        scored_on = rubric_for(asks, rubric, per_skill=per_skill or subquestions)
        instances = instances_in(source, split)
        if subset:
            instances = instances.filter(pk__in=ids_in_subset(source, subset))
        return material_of(source, chosen, scored_on, instances, compares=compares, subquestions=subquestions)

    def work_out(material: Material) -> _Contents:
        candidates = candidates_of(material, seed)
        drawn = _drawn(candidates, sample, ids)
        return _Contents(candidates, pairs_of(material, candidates, most_pairs, seed) if compares else [], drawn)

    step("Choosing the instances")
    earlier = read(lock=False)
    contents = work_out(earlier)
    with nullcontext(draft) if draft else making(name, dataset) as study:
        if (material := read(lock=True)) != earlier:
            contents = work_out(material)
        study.dataset_id, study.rubric, study.scope = (
            material.dataset_id,
            material.rubric,
            {"split": split, "subset": subset},
        )
        study.seed, study.asks, study.unit, study.pairs_per_instance = seed, asks, unit, most_pairs
        study.takes_new_systems = len(material.systems) == System.objects.filter(dataset=material.dataset_id).count()
        study.save()
        study.systems.set(material.systems)
        study.researchers.set(researchers)
        Panel.objects.create(
            study=study,
            state=Panel.State.OPEN if labelers else Panel.State.DRAFT,
            labelers_per_instance=labelers_per_instance,
            overlap=overlap,
            tolerance=usual_tolerance(study.rubric.longest_scale),
        )
        selection = freeze(study, contents.candidates, contents.pairs, contents.drawn)
        step("Drawing the sample")
        add_round(study, MAIN_SAMPLE, selection, is_random=ids is None)
        divide_into_turns(study)
        draw_overlap(study, study.panel)
        record(Did.CREATED, "the study", study=study, detail=f"Dataset: {dataset}")
        add_labelers(study, labelers)
    return study


def answered_by(systems: Iterable[System], compares: bool) -> QuerySet[Response, Any]:
    """The ids of the instances that have enough responses from these systems for a study."""
    by_instance = Response.objects.for_study(compares).filter(system__in=systems).order_by().values("instance")
    return (
        by_instance.annotate(answers=Count("pk")).filter(answers__gte=2).values("instance") if compares else by_instance
    )


def material_of(
    dataset: Dataset,
    systems: list[System],
    rubric: Rubric,
    instances: InstanceQuerySet,
    *,
    compares: bool,
    subquestions: bool,
) -> Material:
    responses = Response.objects.for_study(compares).filter(system__in=systems)
    answered = instances.filter(pk__in=answered_by(systems, compares))
    rows = list(answered.values_list("pk", "key", Cast("skills", TextField())))
    if compares and not rows:
        raise Refused(Problem("No instance has responses from two of these systems.", "Choose other systems."))
    approved = Subquestion.objects.filter(instance__dataset=dataset, approved=True)
    return Material(
        dataset.pk,
        systems,
        rubric,
        list(rubric.skills.values_list("pk", "name")),
        rows,
        list(approved.values_list("instance", "skill", "text")) if subquestions else None,
        list(responses.order_by("pk").values_list("instance", "system", "pk")) if compares else [],
    )


@dataclass(frozen=True)
class _Contents:
    candidates: list[Candidate]
    pairs: list[tuple[int, int, int]]  # The instance and two responses.
    drawn: list[int]  # The main sample, as places among the candidates.


def pairs_of(
    material: Material, candidates: list[Candidate], most: int | None, seed: int
) -> list[tuple[int, int, int]]:
    names = {system.pk: system.name for system in material.systems}
    answers: dict[int, dict[str, int]] = {each.instance_id: {} for each in candidates}
    for instance, system, pk in material.responses:
        if instance in answers:
            answers[instance][names[system]] = pk
    return choose_pairs(answers, most, seed)


def _drawn(candidates: list[Candidate], size: int | None, ids: Source | None) -> list[int]:
    """Listed instances, a random sample, or else every instance."""
    if ids and size is not None:
        raise Refused(Problem("A sample has either a size or a list of ids.", "Leave one of them out."))
    if ids:
        listed = keys_listed(ids, {each.key for each in candidates})
        return [n for n, each in enumerate(candidates) if each.key in listed]
    size = len(candidates) if size is None else size
    check_size(size, len(candidates))
    return list(range(size))


def freeze(
    study: Study, candidates: list[Candidate], pairs: list[tuple[int, int, int]], drawn: Sequence[int], joined: int = 0
) -> Selection:
    """Stores items, criteria, responses and pairs, and gives the sample: the candidates at the `drawn` places."""
    rows = [(study.pk, candidate.instance_id, n, joined) for n, candidate in enumerate(candidates)]
    newest = study.items.aggregate(last=Max("pk"))["last"] or 0
    insert_rows(
        Item, rows, ["study", "instance", "position", "joined"], partial(step, "Storing instances", total=len(rows))
    )
    items = study.items.filter(pk__gt=newest)
    item_of = dict(items.values_list("instance", "pk"))
    # Labelers see criteria's ids. Numbered in the sample's order, they would mark out the hidden checks.
    in_file_order = sorted(candidates, key=lambda candidate: candidate.instance_id)
    criteria = [(item_of[each.instance_id], skill, text) for each in in_file_order for skill, text in each.criteria]
    insert_rows(
        Criterion, criteria, ["item", "skill", "subquestion"], partial(step, "Storing skills", total=len(criteria))
    )
    hold_responses(study, items, study.systems.all())
    insert_pairs([(item_of[instance], a, b) for instance, a, b in pairs])
    if study.compares:
        share_pairs(items)
    stored = criteria_by_item(study, item__gt=newest, item__position__lte=drawn[-1])
    return {item: stored[item] for item in (item_of[candidates[n].instance_id] for n in drawn)}
