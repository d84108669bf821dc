"""A dataset's instances and responses as tables that import back unchanged."""

from collections.abc import Iterable, Iterator, Sequence

from metadata.files.expectations import PARSERS
from metadata.files.instances import COLUMNS, InstanceRow
from metadata.files.layouts import canary
from metadata.files.writing import WRITERS
from metadata.models import Dataset, Response
from metadata.support.errors import Problem, Refused
from metadata.support.names import suggestion


def instance_lines(dataset: Dataset, file_format: str) -> Iterator[str]:
    """An expectation has a column only if some instance states it."""
    instances = dataset.instances.usable().order_by("position")
    stated = set().union(*instances.values_list("expects", flat=True).iterator())
    expectations = [name for name in PARSERS if name in stated]
    header = [column.name for column in COLUMNS if column.name not in PARSERS]
    stored = instances.values_list(*InstanceRow._fields[1:]).iterator()
    rows = ([*fields, *map(expects.get, expectations)] for *fields, expects in stored)
    return marked_lines(dataset, file_format, [*header, *expectations], rows)


def response_lines(dataset: Dataset, file_format: str, systems: Sequence[str] = ()) -> Iterator[str]:
    """Of the named systems, or else of all."""
    known = dict(dataset.systems.values_list("name", "pk"))
    if unknown := [name for name in systems if name not in known]:
        raise Refused(Problem(f"Dataset '{dataset}' has no system '{n}'.", suggestion(n, known)) for n in unknown)
    # A query for each system, so that the database never sorts all of the texts at once.
    current = Response.objects.filter(instance__superseded_at=None, instance__quarantine_reason="").order_by(
        "instance__position"
    )
    rows = (
        (key, name, text)
        for name in dict.fromkeys(systems or known)
        for key, text in current.filter(system=known[name]).values_list("instance__key", "text").iterator()
    )
    return marked_lines(dataset, file_format, ("instance", "system", "text"), rows)


def marked_lines(
    dataset: Dataset, file_format: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> Iterator[str]:
    """The canary is on every row, so that any part of the file has it."""
    if dataset.canary:
        header, rows = [*header, canary.HEADING], ([*row, dataset.canary] for row in rows)
    return WRITERS[file_format](header, rows)
