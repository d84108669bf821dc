"""SQL that goes round Django's querysets, for speed: compiled queries, and writes of one row or of many.

This is the one module that uses Django's query compiler, which is not public API and changes in Django 6.1. Nothing
public turns a queryset into SQL or its rows into models, so pyproject.toml allows only the release that is tested.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache, wraps
from itertools import chain, islice
from typing import Any, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models import CASCADE, SET_NULL, Expression, ForeignKey, Model, QuerySet
from django.db.models.deletion import get_candidate_relations_to_delete
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable, get_related_populators
from django.db.transaction import TransactionManagementError

Arguments = ParamSpec("Arguments")
Row = TypeVar("Row")

BATCH = 5_000
FEW_ROWS = 200
LARGE_CACHE_KB = 64_000
MOST_VALUES = 5_000  # In one statement. An SQLite that knows RETURNING takes 32,766.

_FIELDS: dict[type, Any] = {int: models.BigIntegerField, str: models.TextField, datetime: models.DateTimeField}
_INTEGERS = range(-(2**63), 2**63)


# Reading


def compiled(build: Callable[Arguments, QuerySet[Any, Row]]) -> Callable[Arguments, list[Row]]:
    """Turns a query into SQL only once, for the labeler's loop: building a queryset takes far longer than running it.

        @compiled
        def _held(rater: int, *, newest_first: bool) -> QuerySet[Assignment]:
            return Assignment.objects.filter(rater=rater, state="held").order_by("-pk" if newest_first else "pk")

    Only the SQL is kept, never a result. The function gets a placeholder for each positional argument, which it can
    only put in a lookup; an empty list and None come as they are. So do keyword arguments, and each set of them is
    compiled by itself. The queryset gives models or `values_list` rows, and the call gives them as a list.
    """

    @lru_cache(maxsize=256)
    def statement(vendor: str, kinds: tuple[Any, ...], /, **fixed: Any) -> "_Statement":
        placeholders = [_placeholder(place, kind) for place, kind in enumerate(kinds)]
        return _Statement(build(*placeholders, **fixed))

    @wraps(build)
    def run(*values: Arguments.args, **fixed: Arguments.kwargs) -> list[Row]:
        kinds = tuple(len(value) if isinstance(value, list) else type(value) for value in values)
        database = connections[DEFAULT_DB_ALIAS]
        return statement(database.vendor, kinds, **fixed).run(values, database)  # type: ignore[arg-type]

    return run


def first(rows: list[Row]) -> Row | None:
    return rows[0] if rows else None


def counting(rows: QuerySet[Any]) -> QuerySet[Any, int]:
    """For a compiled function, which cannot call `count`. The sum of the call's list is the count."""
    count = models.Func(template="COUNT(*)", output_field=models.IntegerField())
    return rows.order_by().annotate(rows_counted=count).values_list("rows_counted", flat=True)


def refresh_row(row: Model, *names: str, lock: bool = False) -> None:
    """Like `refresh_from_db` with these fields, which are not relations."""
    for values in _values_of(row.pk, model=type(row), names=names, lock=lock):
        vars(row).update(zip(names, values, strict=True))
        return
    raise _gone(row)


@compiled
def _values_of(pk: int, *, model: type[Model], names: tuple[str, ...], lock: bool) -> QuerySet[Any, tuple[Any, ...]]:
    rows = model._base_manager.filter(pk=pk).order_by()
    return (rows.select_for_update(no_key=True) if lock else rows).values_list(*names)


def stream_rows(rows: QuerySet[Any], database: Any, chunk_size: int) -> Iterator[Any]:
    """Like `using(...).iterator()` on a `values_list`, for a connection that the settings do not name."""
    return rows.query.get_compiler(connection=database).results_iter(chunked_fetch=True, chunk_size=chunk_size)


class _Placeholder(Expression):
    """Stands for the argument at `place`, or for one of its members, and ends up among the SQL's parameters."""

    def __init__(self, place: int, kind: type, member: int | None = None) -> None:
        super().__init__(output_field=_FIELDS[kind]())
        self.place, self.member = place, member

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]

    def filled(self, values: Sequence[Any], database: Any) -> Any:
        value = values[self.place] if self.member is None else values[self.place][self.member]
        if isinstance(value, datetime):
            return database.ops.adapt_datetimefield_value(value)
        # No column holds such a number, and SQLite refuses to look for it.
        return None if isinstance(value, int) and value not in _INTEGERS else value


class _PlaceholderList(Expression):
    """Stands for a list of so many ids."""

    def __init__(self, place: int, size: int) -> None:
        super().__init__(output_field=models.BigIntegerField())
        self.place, self.size = place, size

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return _values(self.size), [_Placeholder(self.place, int, member) for member in range(self.size)]


def _placeholder(place: int, kind: Any) -> Any:
    if isinstance(kind, int):
        return _PlaceholderList(place, kind) if kind else []
    return None if kind is type(None) else _Placeholder(place, kind)


class _Statement:
    """A queryset's SQL, and Django's own means of turning its rows into values and models."""

    def __init__(self, queryset: Any) -> None:
        self.gives, self.locks = queryset._iterable_class, queryset.query.select_for_update
        if self.gives not in (ModelIterable, ValuesListIterable, FlatValuesListIterable):
            raise TypeError("A compiled query gives models or `values_list` rows.")
        if self.gives is ModelIterable and (queryset.query.annotation_select or queryset._prefetch_related_lookups):
            raise TypeError("A compiled query gives models without annotations or prefetching.")
        self.compiler = compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            self.sql, self.parameters = compiler.as_sql()
        except EmptyResultSet:
            self.sql = ""
            return
        self.converters = compiler.get_converters([column for column, *_ in compiler.select])
        if self.gives is ModelIterable:
            self.model, own = queryset.model, compiler.klass_info["select_fields"]
            self.names = [compiler.select[place][0].target.attname for place in own]
            self.related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]

    def run(self, values: Sequence[Any], database: Any) -> list[Any]:
        if not self.sql:
            return []
        if self.locks and not database.in_atomic_block:
            raise TransactionManagementError("A lock outside a transaction holds nothing.")
        parameters = [
            each.filled(values, database) if isinstance(each, _Placeholder) else each for each in self.parameters
        ]
        with database.cursor() as cursor:
            cursor.execute(self.sql, parameters)
            rows = self.compiler.apply_converters(cursor.fetchall(), self.converters)
        if self.gives is ModelIterable:
            return [self._model(row) for row in rows]
        return [row[0] if self.gives is FlatValuesListIterable else tuple(row) for row in rows]

    def _model(self, row: list[Any]) -> Model:
        made: Model = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[: len(self.names)])
        for related in self.related:
            related.populate(row, made)
        return made


# Writing. None of it builds a query or sends a signal.


def save_row(row: Model, *names: str) -> None:
    """Like `save`, with `names` for its `update_fields`."""
    database, is_new = connections[DEFAULT_DB_ALIAS], row.pk is None
    sql, fields = _insert_one(type(row)) if is_new else _update(type(row), names)
    values = [field.get_db_prep_save(field.pre_save(row, is_new), database) for field in fields]
    with database.cursor() as cursor:
        cursor.execute(sql, values)
        if is_new:
            [[row.pk]] = cursor.fetchall()
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        elif not cursor.rowcount:
            raise _gone(row)


def update_rows(model: type[Model], changes: Mapping[int, Mapping[str, Any]]) -> None:
    """`changes` has the new values by id and field name."""
    database, alike = connections[DEFAULT_DB_ALIAS], defaultdict(list)
    for pk, values in changes.items():
        sql, fields = _update(model, tuple(values))
        pairs = zip(fields, (*values.values(), pk), strict=True)
        alike[sql].append([field.get_db_prep_save(value, database) for field, value in pairs])
    with database.cursor() as cursor:
        for sql, rows in alike.items():
            cursor.executemany(sql, rows)


def insert_rows(
    model: type[Model],
    rows: Sequence[Sequence[Any]],
    fields: Sequence[str],
    stored: Callable[[int], None] = lambda _: None,
) -> None:
    """Rows hold values as the database takes them; other fields get their defaults. `stored` hears the count so far.

    It must be quick, because on SQLite every other writer waits meanwhile.
    """
    columns, defaults = _with_defaults(model, fields)
    sql = f"INSERT INTO {_into(model, columns)} VALUES "
    one_row, together = _values(len(columns)), MOST_VALUES // len(columns)
    with connection.cursor() as cursor:
        for start in range(0, len(rows), BATCH):
            stored(start)
            batch = [(*row, *defaults) for row in rows[start : start + BATCH]]
            whole = len(batch) - len(batch) % together
            if whole:
                groups = [list(chain.from_iterable(batch[n : n + together])) for n in range(0, whole, together)]
                cursor.executemany(sql + ", ".join([one_row] * together), groups)
            if batch[whole:]:
                cursor.executemany(sql + one_row, batch[whole:])
    analyze_if_grown(model, len(rows))


def insert_for_ids(model: type[Model], rows: Sequence[Sequence[Any]], fields: Sequence[str]) -> list[int]:
    """As `insert_rows`, and gives the rows' ids."""
    (columns, defaults), ids = _with_defaults(model, fields), []
    with connection.cursor() as cursor:
        for batch in batched(rows, MOST_VALUES // len(columns)):
            places, key = ", ".join([_values(len(columns))] * len(batch)), _quote(model._meta.pk.column)
            values = list(chain.from_iterable((*row, *defaults) for row in batch))
            cursor.execute(f"INSERT INTO {_into(model, columns)} VALUES {places} RETURNING {key}", values)
            ids += [pk for (pk,) in cursor.fetchall()]
    return ids


def _with_defaults(model: type[Model], fields: Sequence[str]) -> tuple[list[Any], list[Any]]:
    """These fields followed by all others, and the defaults of those."""
    others = [field for field in _fields(model) if field.name not in fields]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in others]
    return [*map(model._meta.get_field, fields), *others], defaults


def copy_rows(model: type[Model], rows: Iterable[Sequence[Any]], fields: Sequence[Any], database: Any) -> None:
    """Streams whole rows into any connection. Each value must have just the type of its column."""
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            with database.wrap_database_errors, cursor.copy(f"COPY {_into(model, fields)} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(f"INSERT INTO {_into(model, fields)} VALUES {_values(len(fields))}", rows)


def delete_rows(rows: QuerySet[Any], at_once: int = 0, gone: Callable[[int, int], None] = lambda *_: None) -> None:
    """With all that cascades from them, in one statement for each foreign key: `delete()` would load every score.

    Call it in a transaction, and do not select `rows` by anything that cascades from them. A protected row fails
    the commit. With `at_once`, a statement deletes no more rows than that, and `gone` hears how many of a table's have.
    """
    if not rows.exists():
        return
    relations: Any = get_candidate_relations_to_delete(rows.model._meta)
    for relation in relations:
        dependent = relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": rows.values("pk")})
        if relation.on_delete is CASCADE:
            delete_rows(dependent, at_once, gone)
        elif relation.on_delete is SET_NULL:
            dependent.update(**{relation.field.name: None})
    if not at_once:
        rows.order_by()._raw_delete(rows.db)
        return
    ids = sorted(rows.order_by().values_list("pk", flat=True))
    for start in range(0, len(ids), at_once):
        gone(start, len(ids))
        rows.model._base_manager.filter(pk__in=ids[start : start + at_once]).order_by()._raw_delete(rows.db)


def analyze_if_grown(model: type[Model], added: int) -> None:
    """After a table has grown by a tenth or more, renews PostgreSQL's statistics of it and of those it refers to.

    The server does so itself only a while after the commit. Until then, joins planned for empty tables take minutes.
    """
    if connection.vendor != "postgresql" or added < FEW_ROWS:
        return
    related = [field.related_model for field in model._meta.concrete_fields if isinstance(field, ForeignKey)]
    tables = [_quote(each._meta.db_table) for each in (model, *related)]
    with connection.cursor() as cursor:
        cursor.execute("SELECT reltuples FROM pg_class WHERE oid = %s::regclass", tables[:1])
        if 10 * added >= cursor.fetchone()[0]:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(dict.fromkeys(tables))}")


@contextmanager
def large_page_cache() -> Iterator[None]:
    """Around a transaction that inserts much. With its 2 MB, SQLite writes out each index page again and again."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        [usual] = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute(f"PRAGMA cache_size = -{LARGE_CACHE_KB}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA cache_size = {usual}")


def batched(things: Iterable[Row], size: int = BATCH) -> Iterator[list[Row]]:
    """Lists of up to `size`, taken as they are needed. Python has itertools.batched only from 3.12."""
    remaining = iter(things)
    while batch := list(islice(remaining, size)):
        yield batch


@lru_cache(maxsize=256)
def _insert_one(model: type[Model]) -> tuple[str, list[Any]]:
    fields, key = _fields(model), _quote(model._meta.pk.column)
    return f"INSERT INTO {_into(model, fields)} VALUES {_values(len(fields))} RETURNING {key}", fields


@lru_cache(maxsize=256)
def _update(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    """With the field of each parameter. No names means all fields."""
    meta = model._meta
    fields: list[Any] = [*map(meta.get_field, names)] or _fields(model)
    changes = ", ".join(f"{_quote(field.column)} = %s" for field in fields)
    return f"UPDATE {_quote(meta.db_table)} SET {changes} WHERE {_quote(meta.pk.column)} = %s", [*fields, meta.pk]


def _fields(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if not field.primary_key]


def _into(model: type[Model], fields: Sequence[Any]) -> str:
    return f"{_quote(model._meta.db_table)} ({', '.join(_quote(field.column) for field in fields)})"


def _values(count: int) -> str:
    return f"({', '.join(['%s'] * count)})"


def _quote(name: Any) -> str:
    """Both databases quote alike."""
    return connection.ops.quote_name(name)


def _gone(row: Any) -> Exception:
    return row.DoesNotExist(f"{row._meta.label} {row.pk} was deleted meanwhile.")
