"""Writing rows that are hidden until they are whole, and clearing those that were deleted or left by a crash."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import QuerySet
from filelock import BaseFileLock, FileLock

from annotation.models import Study
from metadata.jobs.work import Cancelled, step
from metadata.lib.events import Event
from metadata.lib.hiding import HIDDEN, ROWS_AT_ONCE, can_take_turns, hidden, in_turns
from metadata.lib.sql import delete_rows
from metadata.models import Dataset, Rubric


@contextmanager
def writing_hidden() -> Iterator[None]:
    """Around writes to hidden rows, and the transaction that shows them. Those that it leaves hidden are cleared."""
    with alone():
        sweep()
        try:
            yield
        except (Exception, Cancelled):
            sweep_if_possible()
            raise
        sweep_if_possible()


@contextmanager
def alone() -> Iterator[None]:
    """Such writes, deletions, erasures and backups go one at a time, so that none meets another's hidden rows."""
    with ExitStack() as held:
        while can_take_turns():
            with suppress(TimeoutError):
                held.enter_context(_lock(settings.FLASKEVAL_HOME).acquire(timeout=0.5))
                break
            step("Waiting for other long work to end")
        yield


@cache
def _lock(home: Path) -> BaseFileLock:
    return FileLock(home / "hiding.lock")


def _hidden() -> list[QuerySet[Any]]:
    return [rows for model in (Study, Dataset, Rubric) if (rows := model._base_manager.filter(hidden())).exists()]


def is_anything_hidden() -> bool:
    return bool(_hidden())


def sweep() -> None:
    """It can be killed anywhere, and the next one goes on. Whoever else is `alone` has begun with a sweep."""
    if connection.in_atomic_block or not is_anything_hidden():
        return
    with suppress(TimeoutError), _lock(settings.FLASKEVAL_HOME).acquire(blocking=False):
        for rows in _hidden():
            with in_turns():
                Event.objects.filter(study_name__startswith=HIDDEN).delete()
                delete_rows(rows, ROWS_AT_ONCE, partial(step, "Clearing away its rows"))


def sweep_if_possible() -> None:
    """For work whose outcome is settled. On a full disk, the rows stay hidden until the next sweep."""
    with suppress(DatabaseError):
        sweep()
