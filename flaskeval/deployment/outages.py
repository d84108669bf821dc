"""Tells a database or a broker that is away from a bug, and says so in a sentence for the operator."""

import sys

from django.db import InterfaceError, OperationalError

from flaskeval.deployment.logs import without_secrets

# PostgreSQL's codes for a failed connection, a refused sign-in, no such database, too many clients and a shutdown.
_AWAY = ("08", "28", "3D000", "53300", "57P")


def database_outage(error: BaseException | None) -> str:
    """Empty for any other error."""
    if not isinstance(error, OperationalError | InterfaceError):
        return ""
    if hasattr(error.__cause__, "sqlstate"):
        code = getattr(error.__cause__, "sqlstate", None)
        if code and not code.startswith(_AWAY):
            return ""
    elif "unable to open database file" not in str(error):
        return ""
    reason = _reason(error)
    if "too many clients" in reason or "connection slots" in reason or "too many connections" in reason:
        cure = "raise its max_connections, or start fewer processes and threads"
    else:
        cure = "see that it is running, and that the address, user, password and name are right"
    return f"The database at DATABASE_URL cannot be used ({reason}): {cure}."


def broker_outage(error: BaseException | None) -> str:
    """Empty for any other error."""
    from kombu.exceptions import OperationalError as Unreachable

    redis = sys.modules.get("redis")
    kinds = (Unreachable, redis.ConnectionError, redis.TimeoutError) if redis else Unreachable
    return broker_sentence(error) if error and isinstance(error, kinds) else ""


def broker_sentence(error: BaseException) -> str:
    cure = "see that it is running, and that the address and password are right"
    return f"The broker at CELERY_BROKER_URL cannot be used ({_reason(error)}): {cure}."


def _reason(error: BaseException) -> str:
    line = without_secrets(str(error)).strip().partition("\n")[0]
    return line.rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .") or type(error).__name__
