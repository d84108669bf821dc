"""A dataset's instances as a table that imports back unchanged."""

from collections.abc import Iterator

from metadata.files.instances import COLUMNS, InstanceRow
from metadata.files.writing import WRITERS
from metadata.models import Dataset


def instance_lines(dataset: Dataset, file_format: str) -> Iterator[str]:
    rows = dataset.instances.filter(superseded_at=None).order_by("position").values_list(*InstanceRow._fields[1:])
    return WRITERS[file_format]([column.name for column in COLUMNS], rows.iterator())
