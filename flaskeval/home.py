"""The folder that holds an installation's data."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    home = Path(os.environ.get("FLASKEVAL_HOME") or user_data_path("flaskeval")).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SystemExit(f"Cannot use {home}: {error.strerror}. Set FLASKEVAL_HOME to a folder of yours.") from error
    return home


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
