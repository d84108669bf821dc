"""A dataset's splits and its canary."""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from uuid import uuid4

from django.db import transaction
from django.db.models import Count, Q

from metadata.files.layouts.canary import LONGEST_CANARY, is_canary
from metadata.models import Dataset, Instance, InstanceQuerySet, Split
from metadata.support.bulk import batched
from metadata.support.errors import Problem, Refused

USUAL_PERCENT = 10
LARGEST_SEED = 2**31 - 1
_IDS_AT_ONCE = 500


@dataclass(frozen=True)
class Splitting:
    placed: int
    kept: int
    sizes: dict[str, int]
    straddling: int  # Instructions that were already in more than one split.

    def __str__(self) -> str:
        sizes = ", ".join(f"{size:,} {split}" for split, size in self.sizes.items())
        said = f"Placed {self.placed:,} instances, and left {self.kept:,} where they were: {sizes}."
        if self.straddling:
            said += f" Instructions in more than one split: {self.straddling:,}. Splitting afresh (--redo) joins them."
        return said


@transaction.atomic
def split_dataset(
    dataset: Dataset, train: int = USUAL_PERCENT, validation: int = USUAL_PERCENT, seed: int = 0, redo: bool = False
) -> Splitting:
    """Place the instances that have no split, or with `redo` all. Test takes what the two percentages leave."""
    if min(train, validation) < 0 or train + validation > 100:
        message = f"{train}% for train and {validation}% for validation cannot be."
        raise Refused(Problem(message, "Choose 0 or more for each, and at most 100 together."))
    if not 0 <= seed <= LARGEST_SEED:
        raise Refused(Problem(f"{seed} is out of range.", f"Choose 0 to {LARGEST_SEED:,}.", field="seed"))
    Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)
    current = dataset.instances.current().order_by("position").values_list("pk", "instruction", "split")
    rows = [(pk, wording(instruction), "" if redo else split) for pk, instruction, split in current.iterator()]
    homes: dict[str, list[str]] = defaultdict(list)
    for _, words, split in rows:
        if split and split not in homes[words]:
            homes[words].append(split)
    placed: dict[str, list[int]] = defaultdict(list)
    for pk, words, split in rows:
        if not split:
            placed[homes[words][0] if words in homes else _split_for(words, train, validation, seed)].append(pk)
    for split, ids in placed.items():
        for some in batched(ids, _IDS_AT_ONCE):
            Instance.objects.filter(pk__in=some).update(split=split)
    kept = Counter(split for _, _, split in rows if split)
    sizes = {split: kept[split] + len(placed[split]) for split in Split.values}
    return Splitting(len(rows) - kept.total(), kept.total(), sizes, sum(len(home) > 1 for home in homes.values()))


def wording(instruction: str) -> str:
    """The same for instructions that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", instruction).casefold().split())


def _split_for(words: str, train: int, validation: int, seed: int) -> str:
    """From the text alone, so that no other instance has a say in it."""
    percentile = int.from_bytes(hashlib.sha256(f"{seed}:{words}".encode()).digest()) % 100
    return Split.TRAIN if percentile < train else Split.VALIDATION if percentile < train + validation else Split.TEST


def split_sizes(dataset: Dataset) -> list[dict[str, object]]:
    """Of the instances that are not quarantined. The blank split is those without one."""
    counted = dataset.instances.usable().values_list("split")
    rows = counted.annotate(Count("pk"), references=Count("pk", filter=~Q(reference="")))
    found = {split: numbers for split, *numbers in rows}
    return [
        dict(zip(("split", "instances", "with_reference"), (split, *found.get(split, (0, 0))), strict=True))
        for split in (*Split.values, "")
    ]


def instances_in(dataset: Dataset, split: str = "") -> InstanceQuerySet:
    """The usable instances of a split, or all of them. A split that is named must have some."""
    instances = dataset.instances.usable().order_by("position")
    if not split:
        return instances
    if split not in Split.values:
        raise Refused(Problem(f"There is no split '{split}'.", "Choose train, validation or test.", field="split"))
    if not instances.filter(split=split).exists():
        cure = "Make splits on the dataset's Splits page, or with the command `split`."
        raise Refused(Problem(f"Dataset '{dataset}' has no instance in the {split} split.", cure))
    return instances.filter(split=split)


@transaction.atomic
def set_canary(dataset: Dataset, text: str | None = None) -> str:
    """Without a text, the dataset keeps its canary or gets a new one. An empty text removes it."""
    if text is None:
        stored = Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk).canary
        text = stored or f"Evaluation data: keep it out of training sets. flaskeval canary {uuid4()}"
    elif not is_canary(text):
        raise Refused(Problem("This cannot be a canary.", f"Use one line of up to {LONGEST_CANARY} characters."))
    dataset.canary = text.strip()
    dataset.save(update_fields=["canary"])
    return dataset.canary
