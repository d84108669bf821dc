"""What a correction of an instance's text does to the studies that use it."""

from collections.abc import Mapping
from typing import Any

from django.db.models import OuterRef, Q, QuerySet
from django.dispatch import receiver

from annotation.assignments.attempts import set_aside
from annotation.assignments.calibration import regrade_calibration
from annotation.assignments.slots import lock_panel
from annotation.models import (
    Assignment,
    Criterion,
    Item,
    Pair,
    Panel,
    Preference,
    Round,
    SampledItem,
    Score,
    Study,
    StudyResponse,
)
from annotation.reuse.pairs import share_pairs
from annotation.reuse.scores import equals_of
from annotation.sample.history import study_updated
from annotation.sample.replacing import retire_emptied
from annotation.sample.turns import divide_into_turns
from metadata.datasets.correcting import instance_superseded, uses_wanted
from metadata.lib.expressions import count_of
from metadata.lib.hiding import hidden
from metadata.models import Instance, Response


def _items_of(instance: Instance) -> QuerySet[Item]:
    return Item.objects.filter(instance=instance).select_related("study__panel").order_by("study")


@receiver(uses_wanted)
def describe_uses(instance: Instance, **_: Any) -> list[str]:
    uses = []
    of_item = Q(criterion__item=OuterRef("pk")) & ~hidden("rater__study")
    given_on_item = count_of(Score.objects.filter(of_item)) + count_of(Preference.objects.filter(of_item))
    for item in _items_of(instance).annotate(given=given_on_item):
        if item.study.is_hidden:
            uses.append("A study that is being made or deleted has it.")
        elif (item.retired and not item.quarantine_reason) or item.study.panel.state == Panel.State.CLOSED:
            uses.append(f"Study '{item.study}' is closed and keeps the text that it scored.")
        else:
            kind, given = item.study.kind, item.given
            so_far = f" Its {given:,} {kind.plural} of the old text are kept, but leave the figures."
            uses.append(f"In study '{item.study}' the copy is scored afresh.{so_far if given else ''}")
    return uses


@receiver(instance_superseded)
def take_correction(old: Instance, new: Instance, **_: Any) -> None:
    for item in _items_of(old).exclude(hidden("study")):
        if lock_panel(item.study_id).state != Panel.State.CLOSED:
            replace_items(item.study, {item: new.pk})
            divide_into_turns(item.study)
            regrade_calibration(item.study)
            study_updated.send(Study, study=item.study)


def replace_items(study: Study, corrected: Mapping[Item, int]) -> None:
    """Each corrected instance, given by id, takes its item's place in every real round. Hold `lock_panel`."""
    copies = Item.objects.bulk_create(
        Item(
            study=study,
            instance_id=instance,
            position=item.position,
            joined=item.joined,
            # A quarantine passes to the copy, so that a release brings back the corrected text.
            retired=bool(item.quarantine_reason),
            quarantine_reason=item.quarantine_reason,
        )
        for item, instance in corrected.items()
    )
    copy_of = {item.pk: copy for item, copy in zip(corrected, copies, strict=True)}
    criteria = {
        old.pk: Criterion(item=copy_of[old.item_id], skill_id=old.skill_id, subquestion=old.subquestion, turn=old.turn)
        for old in Criterion.objects.filter(item__in=copy_of)
    }
    Criterion.objects.bulk_create(criteria.values())
    _copy_responses(study, copy_of)
    sampled_items = SampledItem.objects.filter(item__in=copy_of)
    SampledItem.objects.bulk_create(
        SampledItem(
            round_id=sampled.round_id,
            item=copy_of[sampled.item_id],
            position=sampled.position,
            turn=sampled.turn,
            is_single=sampled.is_single,
            is_complete=copy_of[sampled.item_id].retired,
            criterion_ids=[criteria[criterion].pk for criterion in sampled.criterion_ids],
        )
        for sampled in sampled_items.filter(round__purpose=Round.Purpose.REAL).order_by("pk")
    )
    new = Item.objects.filter(pk__in=[copy.pk for copy in copies])
    if study.compares:
        share_pairs(new)
    retire_emptied(study, new)
    Item.objects.filter(pk__in=copy_of).update(retired=True, quarantine_reason="")
    sampled_items.update(is_complete=True)
    set_aside(Assignment.objects.filter(sampled__item__in=copy_of))


def _copy_responses(study: Study, copy_of: Mapping[int, Item]) -> None:
    """The same systems answer a corrected instance, and the same ones meet. `copy_of` is by the old item's id."""
    current = Response.objects.current().filter(instance__in=[copy.instance_id for copy in copy_of.values()])
    responses = {row[1:]: row[0] for row in current.values_list("pk", "instance", "system", "sample")}

    def successor(item: int, system: int, sample: int = 1) -> int:
        return responses[copy_of[item].instance_id, system, sample]

    held = StudyResponse.objects.filter(item__in=copy_of, retired=False).order_by("pk")
    joined_with = {
        (copy_of[item].pk, successor(item, system, sample)): joined
        for item, system, sample, joined in held.values_list("item", "response__system", "response__sample", "joined")
    }
    same_as = equals_of(study, joined_with)
    StudyResponse.objects.bulk_create(
        StudyResponse(item_id=row[0], response_id=row[1], joined=joined, same_as_id=same_as.get(row))
        for row, joined in joined_with.items()
    )
    pairs = Pair.objects.filter(item__in=copy_of, is_sampled=True, retired=False, only_serves=False).order_by("pk")
    Pair.objects.bulk_create(
        Pair(item=copy_of[item], response_a_id=successor(item, a), response_b_id=successor(item, b), joined=joined)
        for item, a, b, joined in pairs.values_list("item", "response_a__system", "response_b__system", "joined")
    )
