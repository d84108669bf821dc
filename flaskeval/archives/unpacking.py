"""Reading an archive's tables into the database, with every value checked and every line number turned into an id."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from django.db import DataError, IntegrityError, connection
from django.db.models import Model

from annotation.models import Study
from flaskeval.archives.container import EXPORT_AGAIN, MB, Archive
from flaskeval.archives.fields import BadValue, Row, TableSpec, reader
from metadata.jobs.work import step
from metadata.lib.errors import MOST_PROBLEMS_SHOWN, Conflict, Problem, Refused
from metadata.lib.hidden_rows import HiddenRows
from metadata.lib.hiding import hidden_name
from metadata.lib.sql import analyze_if_grown, insert_for_ids
from metadata.models import Dataset, Rubric

BATCH_ROWS, BATCH_BYTES = 1000, 2 * MB
_CONVERTED = ("JSONField", "DateTimeField", "DateField", "BinaryField")  # A database takes the others as they are.


class CannotHide(Exception):
    """The archive must be stored in one transaction."""


class Unpacker:
    """A new study, dataset or rubric is stored under a hidden name. `unnamed` has the one that it should get."""

    def __init__(self, archive: Archive, names: Mapping[type[Model], str], *, only_hidden: bool) -> None:
        """`names` replace the archive's. With `only_hidden`, adding to what is here raises `CannotHide`."""
        self._archive, self._names, self._only_hidden = archive, names, only_hidden
        self.ids: dict[type[Model], list[int]] = defaultdict(list)  # By line.
        self.added: Counter[str] = Counter()
        self.unnamed: dict[type[Model], str] = {}

    def store_all(self, tables: Iterable[TableSpec]) -> None:
        for table in tables:
            self._store(table)

    def _store(self, table: TableSpec) -> None:
        ids = self.ids[table.model]
        for batch in self._batches(table):
            step(f"Storing {table.name.replace('_', ' ')}", len(ids))
            found = self._already_here(table, batch) if table.identity else [None] * len(batch)
            new = iter(self._create(table, [row for row, pk in zip(batch, found, strict=True) if pk is None]))
            ids += [next(new) if pk is None else pk for pk in found]
        analyze_if_grown(table.model, len(ids))
        if table.is_single and len(ids) != 1:
            raise self._refusal(table, "It must have exactly one row.")
        if len(set(ids)) < len(ids):
            raise self._refusal(table, "It has a row twice.")

    def _batches(self, table: TableSpec) -> Iterator[list[Row]]:
        readers = {name: reader(field, table.shapes.get(name)) for name, field in table.fields.items()}
        batch: list[Row] = []
        size = 0
        for number, line in enumerate(self._archive.lines(table.member), 1):
            batch.append(self._row(table, readers, number, line))
            size += len(line)
            if len(batch) == BATCH_ROWS or size > BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _row(self, table: TableSpec, readers: Mapping[str, Any], number: int, line: bytes) -> Row:
        try:
            given = json.loads(line)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise self._refusal(table, "It is not a JSON object.", number)
        if unknown := sorted(given.keys() - readers.keys()):
            message = f"This flaskeval does not know the field {unknown[0][:100]!r}."
            raise self._refusal(table, message, number, hint="Upgrade flaskeval.")
        row: Row = {}
        given = table.at_rest(given)
        for name, field in table.fields.items():
            try:
                if name in given:
                    value = readers[name](given[name])
                elif name in table.when_missing:
                    value = table.when_missing[name](row)
                elif field.has_default() or field.blank or field.null:
                    value = field.get_default()
                    if value is None and not field.null:
                        raise BadValue("It is missing.")
                else:
                    raise BadValue("It is missing.")
                if name == table.within and value is None:
                    raise BadValue("It cannot be empty.")
                if field.is_relation and value is not None:
                    value = self._id_of(field.related_model, value)
                elif name in table.inner_ids:
                    value = table.inner_ids[name](value, self._id_of)
            except BadValue as fault:
                raise self._refusal(table, str(fault), number, name) from None
            row[field.attname] = value
        if new_name := self._names.get(table.model):
            row["name"] = new_name
        return row

    def _id_of(self, model: Any, line: int) -> int:
        if not 1 <= line <= len(self.ids[model]):
            raise BadValue(f"It refers to a {model._meta.verbose_name} that the archive does not have.")
        return self.ids[model][line - 1]

    def _already_here(self, table: TableSpec, batch: list[Row]) -> list[int | None]:
        identity = [table.fields[name].attname for name in table.identity.split()]
        compared = [each.attname for name, each in table.fields.items() if name not in table.may_differ.split()]
        # Two columns narrow it enough, and neither of the first two is ever null.
        near = {f"{column}__in": {row[column] for row in batch} for column in identity[:2]}
        candidates = table.model._default_manager.filter(**near).values("pk", *compared)
        here = {tuple(row[column] for column in identity): row for row in candidates}
        matches = [here.get(tuple(row[column] for column in identity)) for row in batch]
        option = _shared_as(table)._meta.model_name
        clashes = (
            Problem(
                f"{self._described(table, match['pk'])} is here already, and differs.",
                f"Give the archive's {option} another name (--{option}).",
                f"{self._archive.name}: {table.member}",
                number,
                column,
            )
            for number, (row, match) in enumerate(zip(batch, matches, strict=True), len(self.ids[table.model]) + 1)
            for column in compared
            if match and _differs(match[column], row[column], column == table.adds_to)
        )
        if problems := list(islice(clashes, MOST_PROBLEMS_SHOWN)):
            raise Conflict(problems)
        if name := table.adds_to:
            grown = [
                table.model(pk=match["pk"], **{name: match[name] | row[name]})
                for row, match in zip(batch, matches, strict=True)
                if match and row[name].keys() - match[name].keys()
            ]
            if grown:
                self._check_hidden(table)
                table.model._default_manager.bulk_update(grown, [name], batch_size=500)
        return [match["pk"] if match else None for match in matches]

    @staticmethod
    def _described(table: TableSpec, pk: int) -> str:
        row: Any = table.model._default_manager.get(pk=pk)
        if table.name == "responses":
            return f"The response of '{row.system}' to '{row.instance}'"
        return f"The {table.model._meta.verbose_name} '{row}'"

    def _check_hidden(self, table: TableSpec) -> None:
        if self._only_hidden and table.identity and _shared_as(table) not in self.unnamed:
            raise CannotHide

    def _create(self, table: TableSpec, rows: list[Row]) -> list[int]:
        if not rows:
            return []
        if table.model in (Study, Dataset, Rubric):
            self.unnamed[table.model] = rows[0]["name"]
            rows = [row | {"name": hidden_name()} for row in rows]
        self._check_hidden(table)
        fields = [*table.fields.values()]
        for field in (each for each in fields if each.get_internal_type() in _CONVERTED):
            for row in rows:
                row[field.attname] = field.get_db_prep_save(row[field.attname], connection)
        values = [(*row.values(), *table.on_arrival.values()) for row in rows]
        may_meet_hidden_rows = HiddenRows.objects.filter(table_name=table.model._meta.db_table).exists()
        try:
            ids = insert_for_ids(table.model, values, [*(field.name for field in fields), *table.on_arrival])
        except (IntegrityError, DataError) as error:
            if may_meet_hidden_rows:  # Their keys are taken.
                message = "Files are being loaded into a dataset, and the archive may have the same rows."
                raise Conflict(Problem(message, "Import it again when they are stored.")) from error
            raise self._refusal(table, f"Its rows contradict one another ({str(error).splitlines()[0]}).") from error
        self.added[table.name] += len(ids)
        return ids

    def _refusal(
        self, table: TableSpec, message: str, line: int | None = None, field: str = "", hint: str = EXPORT_AGAIN
    ) -> Refused:
        return Refused(Problem(message, hint, f"{self._archive.name}: {table.member}", line, field))


def _shared_as(table: TableSpec) -> type[Model]:
    """What the rows of a table with an identity are a part of."""
    return Rubric if table.name in ("rubric", "skills") else Dataset


def _differs(here: Any, given: Any, by_key: bool) -> bool:
    return any(here[key] != given[key] for key in here.keys() & given.keys()) if by_key else bool(here != given)
