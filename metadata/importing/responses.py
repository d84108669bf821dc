"""Stores files of responses."""

from collections import defaultdict
from collections.abc import Iterable

from django.db import transaction

from metadata.datasets import get_dataset
from metadata.files import Source
from metadata.files.columns import listing, quoted
from metadata.files.responses import ResponseFile, ResponseRow, read_responses
from metadata.importing.outcome import Outcome
from metadata.models import Dataset, Response
from metadata.support.errors import Problem, Refused


def import_responses(
    sources: Iterable[Source],
    dataset_name: str,
    *,
    system: str = "",
    skip_unknown: bool = False,
    dry_run: bool = False,
) -> Outcome:
    """Joins responses to the dataset's instances by id. A problem in any file refuses them all."""
    files, problems = [], []
    for source in sources:
        try:
            files.append(read_responses(source, system))
        except Refused as refusal:
            problems += refusal.problems
    outcome = Outcome("responses", dataset_name, [note for file in files for note in file.notes], dry_run)
    with transaction.atomic():
        dataset = get_dataset(dataset_name, lock=True)
        instance_ids = dict(dataset.instances.filter(superseded_at=None).values_list("key", "pk"))
        for file in files:
            if unknown := [row for row in file.rows if row.instance not in instance_ids]:
                if _mostly_unknown(file, unknown):
                    problems.append(_wrong_dataset(file, unknown, dataset))
                    continue
                problems += _skip_or_refuse(file, unknown, skip_unknown, outcome)
            problems += _store(file, dataset, instance_ids, outcome)
        if problems:
            raise Refused(problems)
        transaction.set_rollback(dry_run)
    return outcome


def _ids(rows: list[ResponseRow]) -> list[str]:
    return list(dict.fromkeys(row.instance for row in rows))


def _mostly_unknown(file: ResponseFile, unknown: list[ResponseRow]) -> bool:
    return 2 * len(_ids(unknown)) > len(_ids(file.rows))


def _wrong_dataset(file: ResponseFile, unknown: list[ResponseRow], dataset: Dataset) -> Problem:
    return Problem(
        f"Most of its ids ({len(_ids(unknown)):,} of {len(_ids(file.rows)):,}) are not in '{dataset.name}': "
        f"{listing(_ids(unknown))}. The file belongs to other instances, so any id that matches may do so by accident.",
        "Load it into the dataset that it answers.",
        file.name,
        unknown[0].line,
        "instance",
    )


def _skip_or_refuse(file: ResponseFile, unknown: list[ResponseRow], skip: bool, outcome: Outcome) -> list[Problem]:
    if skip:
        outcome.skipped += len(unknown)
        outcome.notes.append(f"{file.name}: unknown ids were skipped: {listing(_ids(unknown))}.")
        return []
    cure = "Correct the id, or leave such rows out with “Skip unknown ids” (--skip-unknown)."
    return [
        Problem(f"No instance has the id {quoted(row.instance)}.", cure, file.name, row.line, "instance")
        for row in unknown
    ]


def _store(file: ResponseFile, dataset: Dataset, instance_ids: dict[str, int], outcome: Outcome) -> list[Problem]:
    by_system = defaultdict(list)
    for row in file.rows:
        if row.instance in instance_ids:
            by_system[row.system].append(row)
    problems = []
    for name, rows in by_system.items():
        system, _ = dataset.systems.get_or_create(name=name)
        stored = dict(system.responses.values_list("instance_id", "text"))
        new = []
        for row in rows:
            instance_id = instance_ids[row.instance]
            if instance_id not in stored:
                new.append(Response(instance_id=instance_id, system_id=system.pk, text=row.text))
            elif stored[instance_id] != row.text:
                message = f"{quoted(name)} already has another response to {quoted(row.instance)}."
                problems.append(Problem(message, "Load it under another system name.", file.name, row.line, "text"))
        Response.objects.bulk_create(new, batch_size=1000)
        outcome.added += len(new)
        outcome.unchanged += len(rows) - len(new)
    return problems
