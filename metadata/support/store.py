"""Keeps the embedded SQLite store up to date, so that nobody has to run migrate."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from metadata.support.errors import Refused


def prepare_database() -> None:
    if not settings.EMBEDDED_STORE:
        if _is_behind():
            raise Refused("The database at DATABASE_URL is not up to date. Run `flaskeval migrate`.")
        return

    from filelock import FileLock

    # Two commands started together on a new store must not both create it.
    with FileLock(settings.FLASKEVAL_HOME / "migrate.lock"):
        if _is_behind():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
