"""Inserts many rows quickly, because on SQLite every other writer waits meanwhile."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model

BATCH = 5_000


def insert_rows(
    model: type[Model], rows: Sequence[Sequence[Any]], fields: Sequence[str], stored: Callable[[int], None]
) -> None:
    """Rows hold values as the database takes them; other fields get their defaults. `stored` hears the count so far.

    Unlike `bulk_create` this builds no model objects and compiles one statement, where most of the time would go.
    """
    columns = {field.name: field for field in model._meta.concrete_fields if not field.primary_key}
    others = [field for name, field in columns.items() if name not in fields]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in others]
    quote = connection.ops.quote_name
    names = [quote(str(field.column)) for field in (*(columns[name] for name in fields), *others)]
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(names)}) VALUES ({', '.join(['%s'] * len(names))})"
    with connection.cursor() as cursor:
        for start in range(0, len(rows), BATCH):
            stored(start)
            cursor.executemany(sql, [(*row, *defaults) for row in rows[start : start + BATCH]])
