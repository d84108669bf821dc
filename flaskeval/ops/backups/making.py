"""Takes a backup while the site is in use: when asked, and before any migration of the real database."""

import hashlib
import os
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from annotation.hiding import alone, sweep_if_possible
from annotation.models import Preference, Score, Study
from flaskeval.accounts.models import User
from flaskeval.ops.backups.container import Manifest, finish_backup
from flaskeval.ops.backups.copying import copy_tables
from flaskeval.ops.backups.scratch import Scratch, as_default, checked_row_counts, flush, scratch_folder
from metadata.lib.disk import is_disk_full, unwritable
from metadata.lib.errors import Problem, Refused
from metadata.lib.hidden_rows import HiddenRows, discard_abandoned, discard_from_copy
from metadata.lib.store import check_not_newer
from metadata.models import Instance, Rubric, Skill

MADE_BY_MIGRATING = {
    "django_migrations",
    "django_content_type",
    "auth_permission",
    "reports_stamp",
    Skill._meta.db_table,
}


def make_backup(path: Path) -> Manifest:
    """Of the database as it is, which may be behind this release. The file is never put in another's place."""
    if os.path.lexists(path):
        raise _taken(path)
    try:
        with scratch_folder(path.parent) as folder:
            draft = folder / "backup"
            draft.touch(mode=0o600)
            (_snapshot_sqlite if connection.vendor == "sqlite" else _snapshot_postgresql)(draft)
            manifest = Manifest(
                release=version("flaskeval"),
                made_at=timezone.now().isoformat(timespec="seconds"),
                rows=checked_row_counts(draft),
                secret_key="" if key_is_from_environment() else settings.SECRET_KEY,
                key_digest=key_digest(),
            )
            finish_backup(draft, manifest)
            _publish(draft, path)
    except OSError as error:
        raise unwritable(path, error) from error
    except (DatabaseError, sqlite3.Error) as error:
        # SQLite cannot open a file for which a disk has no room left.
        code = getattr(error.__cause__ or error, "sqlite_errorcode", None)
        if not is_disk_full(error) and code != sqlite3.SQLITE_CANTOPEN:
            raise
        raise unwritable(path, error) from error
    return manifest


def keep_backup(kind: str) -> Path:
    """One that nobody asked for, in the data folder."""
    path = kept_path(kind, "backup")
    make_backup(path)
    return path


def kept_folder() -> Path:
    return settings.FLASKEVAL_HOME / "backups"


def kept_path(kind: str, suffix: str) -> Path:
    folder = kept_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{kind}-{timezone.now():%Y%m%d-%H%M%S-%f}.{suffix}"


def holds_data() -> bool:
    """Whether the database has more than a new one. It may be of any release, so no model is asked."""
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names(cursor)) - MADE_BY_MIGRATING:
            own = "WHERE NOT built_in" if table == Rubric._meta.db_table else ""
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} {own} LIMIT 1")
            if cursor.fetchone():
                return True
    return False


def key_is_from_environment() -> bool:
    return bool(os.environ.get("FLASKEVAL_SECRET_KEY"))


def key_digest() -> str:
    return hashlib.sha256(f"backup {settings.SECRET_KEY}".encode()).hexdigest()


def _snapshot_sqlite(draft: Path) -> None:
    # One read, for which no writer waits. Unlike a copy of the pages, it leaves out what was deleted.
    with alone(), connection.cursor() as cursor:
        sweep_if_possible()
        cursor.execute("VACUUM INTO %s", [str(draft.absolute())])
    with closing(sqlite3.connect(draft)) as copy:
        discard_from_copy(copy)


def _snapshot_postgresql(draft: Path) -> None:
    live = connections[DEFAULT_DB_ALIAS]
    with transaction.atomic(), closing(Scratch(draft)) as scratch:
        with live.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        loader = MigrationLoader(live)
        check_not_newer(loader)
        with as_default(scratch):
            executor = MigrationExecutor(scratch)
            everything = executor.migration_plan(loader.graph.leaf_nodes())
            had = [(step, False) for step, _ in everything if (step.app_label, step.name) in loader.applied_migrations]
            state = executor.migrate([], had)
            with scratch.constraint_checks_disabled(), transaction.atomic():
                copy_tables(state.apps, live, scratch)


def _publish(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # Unlike a rename, it fails if the name was taken meanwhile.
    except OSError:
        if os.path.lexists(path):
            raise _taken(path) from None
        draft.rename(path)  # A file system without links.
    flush(path.parent)


def _taken(path: Path) -> Refused:
    return Refused(Problem("This exists already, and a backup replaces nothing.", "Name a new file.", str(path)))


NOUNS = {User: "users", Instance: "instances", Study: "studies", Score: "scores", Preference: "preferences"}


def summary(manifest: Manifest) -> str:
    return ", ".join(f"{noun}: {manifest.rows.get(model._meta.db_table, 0):,}" for model, noun in NOUNS.items())


KIND = "before-migration"
MOST_KEPT = 3


def before_migrating(*, has_work: bool) -> None:
    """If the backup fails, so does the migration."""
    database = connections[DEFAULT_DB_ALIAS]
    if isinstance(database, Scratch):
        return
    loader = MigrationLoader(database)
    check_not_newer(loader)
    if not (has_work and settings.EMBEDDED_STORE and holds_data()):
        return
    if HiddenRows._meta.db_table in database.introspection.table_names():
        discard_abandoned()  # A table that is made anew may give their ids to other rows.
    kind = f"{KIND}-{len(loader.applied_migrations)}"
    path = keep_backup(kind)
    print(f"The store is about to be migrated. A backup of it is at {path}", file=sys.stderr)
    # One for each state, or a failing migration that is tried again and again would push out those from before it.
    for same_state in set(path.parent.glob(f"{kind}-*.backup")) - {path}:
        same_state.unlink()
    others = sorted(set(path.parent.glob(f"{KIND}-*.backup")) - {path}, key=lambda kept: kept.stat().st_mtime)
    for old in others[: 1 - MOST_KEPT]:
        old.unlink()
