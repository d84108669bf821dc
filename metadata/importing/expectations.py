"""What a file changes in the expectations of instances that are already stored."""

from collections.abc import Collection, Sequence

from metadata.expectations import checked, differences
from metadata.files.columns import listing, quoted
from metadata.files.expectations import BadExpectations, consistent
from metadata.files.instances import InstanceRow
from metadata.importing.outcome import Outcome
from metadata.models import Instance
from metadata.support.errors import Problem, Refused


def take_expectations(
    name: str, known: Sequence[tuple[InstanceRow, list[Instance]]], columns: Collection[str], retag: bool, out: Outcome
) -> set[str]:
    """A missing one is added. A stored one may be someone's correction, so it is replaced only when asked."""
    kept, changing = [], []
    for row, (*earlier, instance) in known:
        stored = instance.expects
        differing = [field for field in differences(row.expects, stored) if field in columns]
        is_outdated = any(copy.expects == row.expects for copy in earlier)
        if not retag and differing and (is_outdated or any(f in stored and f in row.expects for f in differing)):
            kept.append(row.key)
        elif fields := [field for field in differing if retag or field not in stored]:
            changing.append((row, instance, fields))
    fixed, problems = checked([instance for _, instance, _ in changing if instance.pk]), []
    for row, instance, fields in changing:
        if field := next((field for field in fields if field in fixed[instance.pk]), None):
            message = f"Study '{fixed[instance.pk][field]}' has checked {quoted(row.key)} without this value."
            cure = "Correct the instance on its page, which makes a copy, or use another dataset."
            problems.append(Problem(message, cure, name, row.line, field))
            continue
        try:
            instance.expects = consistent({k: v for k, v in instance.expects.items() if k not in fields} | row.expects)
        except BadExpectations as bad:
            problems += [
                Problem(f"It does not fit what is stored. {message}", cure, name, row.line, field)
                for field, (message, cure) in bad.faults.items()
            ]
    if problems:
        raise Refused(problems)
    if kept:
        out.notes.append(
            f"{name}: the stored expectations of {listing(kept)} differ from the file's and were kept. "
            "To take the file's, use “Update tags” (--update-tags)."
        )
    return {row.key for row, _, _ in changing}
