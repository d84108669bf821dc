"""Selecting instances by their tags in the database, on SQLite and PostgreSQL alike."""

from collections.abc import Mapping
from typing import Any

from django.db.models import BooleanField, F, Func, QuerySet, Value

from metadata.models import Instance
from metadata.vocabulary import DIFFICULTIES


class Lists(Func):
    """Whether a JSON list of strings holds a value. Django's `contains` does not work on SQLite."""

    output_field = BooleanField()
    function = "jsonb_exists"

    def __init__(self, field: str, value: str) -> None:
        super().__init__(F(field), Value(value))

    def as_sqlite(self, compiler: Any, connection: Any, **options: Any) -> Any:
        template = "EXISTS (SELECT 1 FROM json_each(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") WHERE value = ", **options)


def tagged(instances: QuerySet[Instance], tags: Mapping[str, str]) -> QuerySet[Instance]:
    """Those with each of the given `skill`, `domain`, `subset`, `task` and `difficulty`."""
    for name, value in tags.items():
        if name == "difficulty":
            instances = instances.filter(difficulty__in=[level for level in DIFFICULTIES if str(level) == value])
        elif name == "task":
            instances = instances.filter(task=value)
        else:
            instances = instances.filter(Lists(f"{name}s", value))
    return instances
