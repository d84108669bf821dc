"""The folder that holds an installation's data."""

import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

STORE = "flaskeval.sqlite3"
OUR_NAMES = (STORE, "secret_key", "uploads", "backups", "migrate.lock")


def data_folder() -> Path:
    home = Path(os.environ.get("FLASKEVAL_HOME") or user_data_path("flaskeval")).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        _keep_private(home)
    except OSError as error:
        raise SystemExit(f"Cannot use {home}: {error.strerror}. Set FLASKEVAL_HOME to a folder of yours.") from error
    return home


def _keep_private(home: Path) -> None:
    """A folder that also holds other things keeps its rights, since others may need them."""
    entries = list(home.iterdir())
    ours = [path for path in entries if path.name in OUR_NAMES or path.name.startswith(f"{STORE}-")]
    for path in [*ours, home] if ours == entries else ours:
        # A side file can go at any moment, and only its owner can change a file's rights.
        with suppress(OSError):
            status = path.stat()
            if status.st_mode & 0o077 and not status.st_mode & stat.S_ISVTX:
                path.chmod(stat.S_IMODE(status.st_mode) & ~0o077)


def secret_key(home: Path) -> str:
    """The installation's key, made on first use and readable by its owner alone."""
    path = home / "secret_key"
    if not path.exists():
        # Linked into place whole, so that processes starting together all read the same key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()
