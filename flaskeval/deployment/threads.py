"""Waitress's threads, with each request going to the one that worked last.

Waitress itself takes its threads in turn. Each has a database connection, and SQLite empties a connection's cache
whenever another has written, so that every request would read all of its pages anew.
"""

import threading
from typing import Any

from waitress.task import ThreadedTaskDispatcher


class _LastInFirstOut:
    """What waitress uses of a `threading.Condition`. It calls these with the lock held."""

    def __init__(self, lock: threading.Lock) -> None:
        self._lock, self._idle = lock, list[threading.Condition]()

    def wait(self) -> None:
        self._idle.append(own := threading.Condition(self._lock))
        own.wait()

    def notify(self) -> None:
        if self._idle:
            self._idle.pop().notify()

    def notify_all(self) -> None:
        while self._idle:
            self.notify()


def warm_threads(count: int) -> Any:
    dispatcher: Any = ThreadedTaskDispatcher()
    dispatcher.queue_cv = _LastInFirstOut(dispatcher.lock)
    dispatcher.set_thread_count(count)
    return dispatcher
