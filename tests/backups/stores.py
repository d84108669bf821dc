"""Stores of a test's own, on which the commands run in this process."""

import io
import json
from contextlib import contextmanager

import environ
import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connections
from django.db.utils import load_backend

from flaskeval.backups.scratch import as_default


def run(*arguments):
    said = io.StringIO()
    call_command(*map(str, arguments), stdout=said, stderr=said)
    return said.getvalue()


def every_table(without=()):
    """All rows as the ORM reads them, with their types, by table."""
    models = [model for model in apps.get_models(include_auto_created=True) if model not in without]
    return {model._meta.db_table: [*map(_exact, model._base_manager.order_by("pk").values_list())] for model in models}


def _exact(row):
    # PostgreSQL orders the keys of JSON in its own way.
    return [
        json.dumps(value, sort_keys=True)
        if isinstance(value, dict | list)
        else repr(bytes(value) if isinstance(value, memoryview) else value)
        for value in row
    ]


@pytest.fixture
def installation(tmp_path, settings, django_db_blocker):
    """`with installation(NAME)`: a data folder with an embedded store, or with the database at `url`."""

    @contextmanager
    def enter(name, url=None):
        home = tmp_path / name
        home.mkdir(exist_ok=True)
        database = environ.Env.db_url_config(url or f"sqlite:///{home}/flaskeval.sqlite3")
        if not url:
            database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "init_command": "PRAGMA journal_mode=WAL"}
        database = connections.configure_settings({"default": database})["default"]
        connection = load_backend(database["ENGINE"]).DatabaseWrapper(database)
        before = settings.FLASKEVAL_HOME, settings.EMBEDDED_STORE
        settings.FLASKEVAL_HOME, settings.EMBEDDED_STORE = home, not url
        try:
            with django_db_blocker.unblock(), as_default(connection):
                yield home
        finally:
            connection.close()
            settings.FLASKEVAL_HOME, settings.EMBEDDED_STORE = before

    return enter
