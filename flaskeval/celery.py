"""The Celery application. With a broker, start workers with `celery -A flaskeval.celery worker`."""

import logging
import os
from typing import Any

import django
from celery import Celery, signals
from django.apps import apps

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "flaskeval.settings")

# Celery's Django fixup would put the current folder first on sys.path, where a user's files could shadow ours.
app = Celery("flaskeval", include=["judging.tasks"], fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.add_defaults(
    lambda: {
        "task_ignore_result": True,
        "worker_pool": "threads",
        # Runs at once. Each has threads of its own for its calls.
        "worker_concurrency": 16,
        "worker_enable_remote_control": False,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "broker_transport_options": {"polling_interval": 0.1},
    }
)
app.set_default()
# It warns that memory:// names no host.
logging.getLogger("kombu.connection").setLevel(logging.ERROR)


@signals.import_modules.connect
def _set_up_django(**_: Any) -> None:
    if not apps.ready:
        django.setup()


# Only a worker of its own sends the next two; judging.workers.embedded_worker does the same for one inside a process.
@signals.worker_ready.connect
def _start_sweeping(**_: Any) -> None:
    from judging.workers import start_sweeping

    start_sweeping()


@signals.worker_shutting_down.connect
def _stop_claiming(**_: Any) -> None:
    from judging.tasks import stopping

    stopping.set()
