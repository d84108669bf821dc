"""Many small updates at once. Through the ORM, building their SQL took a sixth of a busy worker's time."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.db import connections, router

from judging.models import Call

_FIELDS = {field.name: field for field in Call._meta.concrete_fields}


def update_calls(changes: Mapping[int, Mapping[str, Any]]) -> None:
    """New values by call id and field name."""
    database = connections[router.db_for_write(Call)]
    quote = database.ops.quote_name
    rows = defaultdict(list)
    for pk, values in changes.items():
        prepared = [_FIELDS[name].get_db_prep_save(value, database) for name, value in values.items()]
        rows[tuple(values)].append([*prepared, pk])
    with database.cursor() as cursor:
        for names, alike in rows.items():
            columns = ", ".join(f"{quote(name)} = %s" for name in names)
            cursor.executemany(f"UPDATE {quote(Call._meta.db_table)} SET {columns} WHERE id = %s", alike)
