"""Every test here has the marker `team`. The ORM, in the test itself, sees the store that its processes use."""

from contextlib import contextmanager

import environ
import pytest
from django.conf import settings
from django.db import connections

from tests.team.services import Postgres, Redis, manage, team_env


@pytest.fixture(scope="session")
def postgres():
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture(scope="session")
def migrated(postgres):
    """The URL of a database to copy."""
    url = postgres.new_database()
    manage(team_env(settings.FLASKEVAL_HOME, url), "migrate")
    return url


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@contextmanager
def orm_on(url):
    before = connections.settings["default"], connections["default"]
    connections.settings["default"] = connections.configure_settings({"default": environ.Env.db_url_config(url)})[
        "default"
    ]
    connections["default"] = connections.create_connection("default")
    try:
        yield
    finally:
        connections["default"].close()
        connections.settings["default"], connections["default"] = before


@pytest.fixture
def env(postgres, migrated, redis, django_db_blocker):
    """The environment of a new installation on PostgreSQL and Redis. Use it in place of the fixture `db`."""
    url = postgres.new_database(like=migrated)
    with django_db_blocker.unblock(), orm_on(url):
        yield team_env(settings.FLASKEVAL_HOME, url, redis.url)
    if not postgres.is_running:
        postgres.start()
