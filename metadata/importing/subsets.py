"""Marks the stored instances that a subset's file names. Its ids are its own, so it is matched by text."""

from collections import defaultdict

from metadata.files.columns import listing
from metadata.files.instances import InstanceRow
from metadata.files.newlines import with_real_newlines
from metadata.importing.draft import Draft
from metadata.importing.outcome import Outcome
from metadata.support.errors import Problem, Refused


def mark_subset(draft: Draft, subset: str, file: str, rows: list[InstanceRow], outcome: Outcome) -> None:
    versions = [version for copies in draft.versions.values() for version in copies]
    current = {instance.key: instance for instance in versions if not instance.superseded_at}
    by_instruction = defaultdict(list)
    for version in versions:
        by_instruction[_wording(version.instruction)].append(version)

    keys, unmatched = set(), []
    for row in rows:
        alike = by_instruction[_wording(row.instruction)]
        same = [version for version in alike if _wording(version.reference) == _wording(row.reference)]
        keys |= {version.key for version in same or alike}
        if not alike:
            unmatched.append(row.key)
    if not keys:
        message = f"None of its instructions is in '{draft.dataset.name}'."
        raise Refused(Problem(message, "To load it as a dataset of its own, name no subset.", file))

    unmarked = [current[key] for key in keys if subset not in current[key].subsets]
    for instance in unmarked:
        instance.subsets.append(subset)
        draft.marked_instances[instance.key] = instance
    outcome.updated, outcome.unchanged, outcome.skipped = len(unmarked), len(keys) - len(unmarked), len(unmatched)
    if unmatched:
        outcome.notes.append(
            f"{file}: not marked '{subset}', since no instance has their instruction: ids {listing(unmatched, 50)}."
        )


def _wording(text: str) -> str:
    return " ".join(with_real_newlines(text).split())
