"""What a correction of an instance's text does to the studies that use it."""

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
from metadata.models import Instance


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
def replace_items(old: Instance, new: Instance, **_: Any) -> None:
    for item in _items_of(old).exclude(hidden("study")):
        if lock_panel(item.study_id).state != Panel.State.CLOSED:
            replace_item(item, new)
            divide_into_turns(item.study)
            regrade_calibration(item.study)
            study_updated.send(Study, study=item.study)


def replace_item(item: Item, instance: Instance) -> None:
    """The corrected instance takes the item's place in every real round. The caller holds `lock_panel`."""
    # A quarantine passes to the copy, so that a release brings back the corrected text.
    reason = item.quarantine_reason
    copy = Item.objects.create(
        study=item.study,
        instance=instance,
        position=item.position,
        joined=item.joined,
        retired=bool(reason),
        quarantine_reason=reason,
    )
    copied = {
        old.pk: Criterion.objects.create(
            item=copy, skill_id=old.skill_id, subquestion=old.subquestion, turn=old.turn
        ).pk
        for old in item.criteria.all()
    }
    _copy_responses(item, copy)
    SampledItem.objects.bulk_create(
        SampledItem(
            round_id=sampled.round_id,
            item=copy,
            position=sampled.position,
            turn=sampled.turn,
            is_single=sampled.is_single,
            is_complete=copy.retired,
            criterion_ids=[copied[criterion] for criterion in sampled.criterion_ids],
        )
        for sampled in item.sampled_items.filter(round__purpose=Round.Purpose.REAL)
    )
    retire_emptied(item.study, Item.objects.filter(pk=copy.pk))
    item.retired, item.quarantine_reason = True, ""
    item.save(update_fields=["retired", "quarantine_reason"])
    item.sampled_items.update(is_complete=True)
    set_aside(Assignment.objects.filter(sampled__item=item))


def _copy_responses(item: Item, copy: Item) -> None:
    """The same systems answer the corrected instance, and the same ones meet."""
    responses = {
        (system, n): pk for system, n, pk in copy.instance.responses.current().values_list("system", "sample", "pk")
    }
    held = item.study_responses.filter(retired=False).order_by("pk")
    rows = held.values_list("response__system", "response__sample", "joined")
    joined_with = {(copy.pk, responses[system, sample]): joined for system, sample, joined in rows}
    same_as = equals_of(item.study, joined_with)
    StudyResponse.objects.bulk_create(
        StudyResponse(item=copy, response_id=row[1], joined=joined, same_as_id=same_as.get(row))
        for row, joined in joined_with.items()
    )
    pairs = item.pairs.filter(is_sampled=True, retired=False, only_serves=False)
    Pair.objects.bulk_create(
        Pair(item=copy, response_a_id=responses[a, 1], response_b_id=responses[b, 1], joined=joined)
        for a, b, joined in pairs.values_list("response_a__system", "response_b__system", "joined")
    )
    if item.study.compares:
        share_pairs(Item.objects.filter(pk=copy.pk))
