"""Bringing a study up to date with its dataset: working out what is new, and taking it in."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotation.assignments.calibration import regrade_calibration
from annotation.assignments.slots import lock_panel
from annotation.models import Item, Round, Study
from annotation.pairs import check_asking
from annotation.review.gold import gold_in_use
from annotation.sample.corrections import replace_items
from annotation.sample.drawing import (
    add_round,
    chances_of_being_drawn,
    changing_rounds,
    next_round_number,
)
from annotation.sample.history import record_update, study_updated
from annotation.sample.replacing import Arrival, arrivals_in, take_in
from annotation.sample.rounds import join_system, systems_named
from annotation.studies.contents import Candidate, candidates_of, place_in_order
from annotation.studies.creating import answered_by, freeze, material_of, pairs_of
from annotation.verdicts.tables import table_of
from metadata.datasets.access import lock_dataset
from metadata.datasets.browsing import tagged
from metadata.lib.events import Did, record
from metadata.lib.sql import batched, large_page_cache, update_rows
from metadata.lib.wording import counted
from metadata.models import Instance, InstanceQuerySet, Response, Subquestion, System


@dataclass(frozen=True)
class Update:
    """What a dataset has that its study has not. It is false if that is nothing."""

    systems: list[System]
    left_out: list[System]  # Systems that could join, and were not asked for.
    corrected: list[Item]
    arrivals: list[Arrival]
    instances: list[Candidate] = field(default_factory=list)  # In the study's random order.
    pairs: list[tuple[int, int, int]] = field(default_factory=list)  # Theirs, in a study that compares.
    drawn: int = 0  # The first so many of them go to labelers.
    rounds: list[Round] = field(default_factory=list)  # Those that it added, once it is made.

    def counts(self) -> dict[str, int]:
        replaced = sum(bool(each.replaces) for each in self.arrivals)
        return {
            "new_instances": len(self.instances),
            "new_systems": len(self.systems),
            "corrected_instances": len(self.corrected),
            "replaced_responses": replaced,
            "new_responses": len(self.arrivals) - replaced,
        }

    def __bool__(self) -> bool:
        return any(self.counts().values())

    def __str__(self) -> str:
        return ", ".join(counted(n, name[:-1].replace("_", " ")) for name, n in self.counts().items() if n)


def plan_update(study: Study, systems: Sequence[str] | None = None) -> Update:
    """It only reads. `systems` are those to add; None adds the dataset's new ones to a study that had them all."""
    joining, left_out = _systems(study, systems)
    everyone = [*study.systems.all(), *joining]
    check_asking(study.asks, len(everyone))
    update = Update(joining, left_out, list(_corrected(study)), arrivals_in(study))
    if not (new := _new_instances(study, everyone)).exists():
        return update
    material = material_of(
        study.dataset, everyone, study.rubric, new, compares=study.compares, subquestions=study.has_subquestions
    )
    beside = list(study.items.order_by().values_list("instance__skills", flat=True).distinct())
    instances = candidates_of(material, study.seed, beside)
    pairs = pairs_of(material, instances, study.pairs_per_instance, study.seed) if study.compares else []
    drawn = max(1, round(chances_of_being_drawn(study).get(0, 1) * len(instances)))
    return replace(update, instances=instances, pairs=pairs, drawn=drawn)


def is_behind(study: Study) -> bool:
    """Whether an update would bring anything. Unlike `plan_update` it is never refused."""
    joining, _ = _systems(study, None)
    return bool(
        joining
        or _corrected(study).exists()
        or _new_instances(study, list(study.systems.all())).exists()
        or arrivals_in(study)
    )


def update_study(study: Study, systems: Sequence[str] | None = None) -> Update:
    """All of it or nothing. Whoever comes second finds nothing left to add."""
    with large_page_cache(), transaction.atomic():
        lock_dataset(study.dataset_id)
        lock_panel(study.pk)
        study.refresh_from_db(fields=["takes_new_systems", "scope"])
        if not (update := plan_update(study, systems)):
            return update
        study.scope, study.takes_new_systems = scope_of(study), study.takes_new_systems and not update.left_out
        study.save(update_fields=["scope", "takes_new_systems"])
        first = next_round_number(study)
        with changing_rounds(study):
            current = Instance.objects.current().filter(dataset=study.dataset_id)
            ids = dict(current.values_list("key", "pk")) if update.corrected else {}
            for items in batched(update.corrected):
                replace_items(study, {item: ids[item.instance.key] for item in items})
            # A corrected instance may have answers that its earlier text had not.
            if arrivals := arrivals_in(study) if update.corrected else update.arrivals:
                take_in(study, arrivals)
            for system in update.systems:
                join_system(study, system)
            record_update(study, update.systems, next_round_number(study) if update.instances else 0)
            if update.instances:
                _add_instances(study, update)
            _withdraw_ungradable(study)
        study_updated.send(Study, study=study)
        record(Did.CHANGED, "the study", study=study, detail=f"It took in {update}.")
    return replace(update, rounds=list(study.rounds.filter(number__gte=first)))


def scope_of(study: Study) -> dict[str, str]:
    """Its split and subset. A study of the first release is taken to be on those that all its instances share."""
    if study.scope is not None:
        return study.scope
    rows = list(study.items.filter(retired=False).values_list("instance__split", "instance__subsets"))
    splits = {split for split, _ in rows}
    subsets = set.intersection(*(set(names) for _, names in rows)) if rows else set()
    return {"split": splits.pop() if len(splits) == 1 else "", "subset": min(subsets, default="")}


def _systems(study: Study, names: Sequence[str] | None) -> tuple[list[System], list[System]]:
    """Those that join, and those that stay out."""
    others = study.dataset.systems.exclude(studies=study)
    answering = list(others.filter(Exists(Response.objects.filter(system=OuterRef("pk")))))
    if names is None:
        joining = answering if study.takes_new_systems else []
    else:
        joining = [each for each in systems_named(study.dataset, names) if each in others] if names else []
    return joining, [each for each in answering if each not in joining]


def _corrected(study: Study) -> QuerySet[Item]:
    superseded = Instance.objects.filter(dataset=study.dataset_id, superseded_at__isnull=False)
    return study.items.filter(retired=False, instance__in=superseded).select_related("instance")


def _new_instances(study: Study, systems: list[System]) -> InstanceQuerySet:
    """By the rules of `create_study`."""
    new = study.dataset.instances.usable().filter(~Exists(study.items.filter(instance=OuterRef("pk"))))
    # The others have their own row in the study. These may have an earlier text there.
    earlier = Instance.objects.filter(dataset=study.dataset_id, superseded_at__isnull=False)
    new = new.exclude(key__in=study.items.filter(instance__in=earlier).values("instance__key"))
    if not new.exists():
        return new.none()
    scope = scope_of(study)
    new = new.filter(split=scope["split"]) if scope["split"] else new
    if scope["subset"]:
        new = new.filter(pk__in=tagged(new, {"subset": scope["subset"]}))
    if study.has_subquestions:
        new = new.filter(pk__in=Subquestion.objects.filter(approved=True).values("instance"))
    return new.filter(pk__in=answered_by(systems, study.compares))


def _add_instances(study: Study, update: Update) -> None:
    selection = freeze(study, update.instances, update.pairs, range(update.drawn), joined=next_round_number(study))
    # They are shuffled in among the others, so that a larger sample, or a run that stops early, is random over all.
    rows = list(study.items.values_list("pk", "instance__key", "position"))
    order = sorted({key for _, key, _ in rows}, key=lambda key: place_in_order(key, study.seed))
    place = {key: n for n, key in enumerate(order)}
    update_rows(Item, {pk: {"position": place[key]} for pk, key, position in rows if place[key] != position})
    add_round(study, "New instances", selection)


def _withdraw_ungradable(study: Study) -> None:
    """A calibration item or a check whose gold answers were all on replaced responses can test nobody."""
    for round_ in study.rounds.filter(pk__in=gold_in_use(study).values("round")):
        gradable, _ = table_of(study).gradable(round_)
        round_.sampled_items.exclude(item__in=gradable.values("criterion__item")).update(is_complete=True)
    regrade_calibration(study)
