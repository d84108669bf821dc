"""Celery's worker inside this process, for installs without a broker."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery import current_app
from django.conf import settings

STOP_SECONDS = 15


@contextmanager
def embedded_worker() -> Iterator[None]:
    if not settings.CELERY_BROKER_URL.startswith("memory://"):
        yield
        return
    worker = current_app.WorkController(pool_cls="threads")
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    try:
        yield
    finally:
        worker.stop()
