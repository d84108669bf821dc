"""What files of responses change in a dataset. They are joined to its instances by id."""

from metadata.files.columns import listing, quoted
from metadata.files.responses import ResponseFile, ResponseRow
from metadata.importing.draft import Draft
from metadata.importing.outcome import Outcome
from metadata.models import Dataset
from metadata.support.errors import Problem


def plan_responses(draft: Draft, files: list[ResponseFile], skip_unknown: bool, outcome: Outcome) -> list[Problem]:
    keys, problems = draft.instance_keys(), []
    for file in files:
        if unknown := [row for row in file.rows if row.instance not in keys]:
            if _mostly_unknown(file, unknown):
                problems.append(_wrong_dataset(file, unknown, draft.dataset))
                continue
            problems += _skip_or_refuse(file, unknown, skip_unknown, outcome)
        problems += _add(draft, file.name, [row for row in file.rows if row.instance in keys], outcome)
    return problems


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


def _add(draft: Draft, file: str, rows: list[ResponseRow], outcome: Outcome) -> list[Problem]:
    problems = []
    generated = {each.name for each in draft.dataset.systems.all() if each.is_generated} if draft.dataset.pk else ()
    for row in rows:
        stored = draft.texts_of(row.system).get(row.instance)
        if stored is None and row.system in generated:
            message = f"The responses of {quoted(row.system)} are generated here, so a file cannot add to them."
            problems.append(Problem(message, "Load it under another system name.", file, row.line, "system"))
        elif stored is None:
            draft.add_response(row.system, row.instance, row.text)
            outcome.added += 1
        elif stored == row.text:
            outcome.unchanged += 1
        else:
            message = f"{quoted(row.system)} already has another response to {quoted(row.instance)}."
            problems.append(Problem(message, "Load it under another system name.", file, row.line, "text"))
    return problems
