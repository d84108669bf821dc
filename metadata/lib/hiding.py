"""SQLite has one writer at a time, so a large study, dataset or rubric is written in turns, while it is hidden.

A hidden one has a name that nobody can give, and its own is free. Hiding or showing it is one small transaction.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from uuid import uuid4

from django.db import connection, models, transaction
from django.db.models import Q

from metadata.lib.sql import batched, large_page_cache

HIDDEN = "(being made or deleted) "
LARGE = 5_000  # Rows. Fewer are written at once, within a moment.
ROWS_AT_ONCE = 2_000
TURN_SECONDS, PAUSE_SECONDS = 0.1, 0.11  # A waiting writer tries again at least every 100 ms.

Named = TypeVar("Named", bound=models.Model)


def hidden_name() -> str:
    return HIDDEN + uuid4().hex


def hidden(path: str = "") -> Q:
    """`path` leads to the study, dataset or rubric, as in "rater__study"."""
    return Q(**{f"{path}__name__startswith".removeprefix("__"): HIDDEN})


class ShownManager(models.Manager[Named]):
    def get_queryset(self) -> models.QuerySet[Named]:
        return super().get_queryset().exclude(hidden())


def can_take_turns() -> bool:
    """PostgreSQL's writers overlap, so there one long transaction keeps no other study waiting."""
    return connection.vendor == "sqlite" and not connection.in_atomic_block


@contextmanager
def in_turns() -> Iterator[None]:
    """Stands in for a transaction, around code that writes only hidden rows. Nothing in it is ever rolled back.

    Each statement commits by itself, so reading and computing hold no lock. No query may be half read during a write.
    """
    if not can_take_turns():
        with transaction.atomic():
            yield
        return
    # To Django it stays a transaction, so that the atomic blocks within do not begin one.
    with large_page_cache(), transaction.atomic(), connection.execute_wrapper(_Turns()):
        connection._commit()  # type: ignore[attr-defined]
        yield


class _Turns:
    def __init__(self) -> None:
        self._held = self._ended = 0.0

    def __call__(self, execute: Callable[..., Any], sql: str, values: Any, many: bool, context: Any) -> Any:
        if sql.startswith(("SAVEPOINT", "RELEASE", "ROLLBACK TO")):
            return None
        if not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return execute(sql, values, many, context)
        if not many:
            with self._turn():
                return execute(sql, values, many, context)
        for some in batched(values, ROWS_AT_ONCE):
            with self._turn(), connection.wrap_database_errors, connection.connection as sqlite:
                sqlite.execute("BEGIN IMMEDIATE")
                execute(sql, some, many, context)
        return None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        idle = time.monotonic() - self._ended
        if idle >= PAUSE_SECONDS or self._held >= TURN_SECONDS:
            time.sleep(max(0, PAUSE_SECONDS - idle))
            self._held = 0
        began = time.monotonic()
        yield
        self._ended = time.monotonic()
        self._held += self._ended - began
