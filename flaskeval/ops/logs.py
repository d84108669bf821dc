"""The log's one format, which hides secrets and tells an outage of the database or the broker from a bug."""

import logging
import os
import re
import sys
import threading
import time
import traceback
from contextvars import ContextVar
from typing import Any
from urllib.parse import unquote

from django.db import Error, InterfaceError, OperationalError

OUR_LOGGERS = ("flaskeval", "judging", "annotation", "metadata")
LEVELS = ("debug", "info", "warning", "error")
HIDDEN = "[hidden]"
REPEAT_SECONDS = 60

request_id: ContextVar[str] = ContextVar("request_id", default="")

_SECRET_SHAPES = re.compile(
    r"((?:/|%(?:25)*2F)(?:link|join|crowd|reset)(?:/|%(?:25)*2F)+)[\w:%-]{12,}"  # Links that let someone in.
    r"|(://[^/\s:@]*:)\S+(?=@)"  # A password in an address.
    r"|(\bBearer\s+)\S+"
    r"|()\b(?:fe_|sk-)[\w-]{16,}",  # Our tokens, and the usual API keys.
    re.IGNORECASE,
)
_SECRET_VARIABLE = re.compile(r"(FLASKEVAL|OPENAI)_\w*(KEY|TOKEN)|OIDC_CLIENT_SECRET|PGPASSWORD")
_URL_VARIABLE = re.compile(r"(FLASKEVAL|OPENAI|DATABASE|CELERY|EMAIL)_\w*URL")
_SECRET_IN_URL = re.compile(r"://[^/:@]*:(.+)@|[?&][\w-]*(?:password|key|token|sig)=([^&]+)", re.IGNORECASE)
# Shorter ones are placeholders such as "none", and ordinary words would vanish with them.
_SHORTEST_SECRET = 8


def configuration(level: str) -> dict[str, Any]:
    """Libraries stay at WARNING whatever the level: below it they write out requests, with their keys and prompts."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"safe": {"()": Formatter}},
        "filters": {"outages": {"()": OutageRepeats}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe", "filters": ["outages"]}},
        "root": {"handlers": ["stderr"], "level": "ERROR" if level == "error" else "WARNING"},
        "loggers": {
            **{name: {"level": level.upper() or "NOTSET"} for name in OUR_LOGGERS},
            "flaskeval.requests": {"level": "INFO"},
            "django": {"level": "NOTSET", "handlers": []},
            "django.request": {"level": "ERROR"},
            "waitress.queue": {"level": "ERROR"},
        },
    }


def log_as_a_server() -> None:
    """A server's default level is INFO. Other commands say what they do themselves."""
    for logger in map(logging.getLogger, OUR_LOGGERS):
        logger.setLevel(logger.level or logging.INFO)


class OutageRepeats(logging.Filter):
    """Whatever waits for the database tries several times a second. Its warning is let through once a minute."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, float] = {}
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING or not isinstance(record.args, tuple):
            return True
        if not any(isinstance(argument, Error) for argument in record.args):
            return True
        message, now = record.getMessage(), record.created
        with self._lock:
            self._said = {said: when for said, when in self._said.items() if now - when < REPEAT_SECONDS}
            is_news = message not in self._said
            self._said.setdefault(message, now)
        return is_news


class Formatter(logging.Formatter):
    """One line for each record. Only a traceback adds more, each behind a bar, so that no text can pose as a record."""

    def format(self, record: logging.LogRecord) -> str:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        # Django logs some responses after the last middleware has returned.
        request = request_id.get() or getattr(getattr(record, "request", None), "id", "")
        source = f"{record.name} [{request}]" if request else record.name
        message, details = record.getMessage().strip(), ""
        if record.exc_info and (error := record.exc_info[1]):
            if cause := _known_cause(record, error):
                message = message if cause == message else f"{message} - {cause}"
            else:
                details = without_secrets("".join(traceback.format_exception(error))).rstrip()
        lines = [f"{when} {record.levelname} {source}: {without_secrets(message)}"]
        lines += [f"  | {line}" for line in details.split("\n") if details]
        return "\n".join(map(_printable, lines))


def without_secrets(text: str) -> str:
    for secret in sorted(_secrets(), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return _SECRET_SHAPES.sub(lambda match: "".join(filter(None, match.groups())) + HIDDEN, text)


def _secrets() -> set[str]:
    found = set()
    for name in os.environ:
        if _SECRET_VARIABLE.fullmatch(name):
            found.add(os.environ[name].strip())
        elif _URL_VARIABLE.fullmatch(name):
            for secret in map("".join, _SECRET_IN_URL.findall(os.environ[name])):
                found |= {secret, unquote(secret)}
    # A password that is also the product's name would take the paths out of every traceback.
    return {secret for secret in found if len(secret) >= _SHORTEST_SECRET and secret not in OUR_LOGGERS}


def _known_cause(record: logging.LogRecord, error: BaseException) -> str:
    """For what is no bug, and so needs no traceback."""
    if record.name.startswith("django.security."):
        return str(error)
    return database_outage(error) or broker_outage(error)


def _printable(line: str) -> str:
    return line if line.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)


# PostgreSQL's codes for a failed connection, a refused sign-in, no such database, too many clients and a shutdown.
_AWAY = ("08", "28", "3D000", "53300", "57P0")
_NOT_ALLOWED = "42501"


def database_outage(error: BaseException | None) -> str:
    """Empty for any other error."""
    if isinstance(error, Error) and isinstance(error.__context__, Error):
        # Django words some errors anew, such as a failure to create its first table.
        return database_outage(error.__context__) or _outage(error)
    return _outage(error) if isinstance(error, Error) else ""


def _outage(error: Error) -> str:
    reason, code = _reason(error), getattr(error.__cause__, "sqlstate", None)
    if reason == "database is locked":
        return "The database has been busy with other work for too long: try again when that has ended."
    if code:
        is_away = code.startswith(_AWAY)
    elif hasattr(error.__cause__, "sqlstate"):  # The driver's own error: the server has not spoken.
        is_away = isinstance(error, OperationalError | InterfaceError) or "invalid connection option" in reason
    else:
        is_away = "unable to open database file" in reason
    if code == _NOT_ALLOWED:
        hint = "make the user in that address the database's owner"
    elif not is_away:
        return ""
    elif any(words in reason for words in ("too many clients", "connection slots", "too many connections")):
        hint = "raise its max_connections, or start fewer processes and threads"
    else:
        hint = "see that it is running, and that the address, user, password and name are right"
    return f"The database at DATABASE_URL cannot be used ({reason}): {hint}."


def broker_outage(error: BaseException | None) -> str:
    """Empty for any other error."""
    from kombu.exceptions import OperationalError as Unreachable

    redis = sys.modules.get("redis")
    kinds = (Unreachable, redis.ConnectionError, redis.TimeoutError) if redis else Unreachable
    return broker_sentence(error) if error and isinstance(error, kinds) else ""


def broker_sentence(error: BaseException) -> str:
    hint = "see that it is running, and that the address and password are right"
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        hint = "use the host name on its certificate and, for an authority of your own, add ?ssl_ca_certs=FILE"
    return f"The broker at CELERY_BROKER_URL cannot be used ({_reason(error)}): {hint}."


def _reason(error: BaseException) -> str:
    line = without_secrets(str(error)).strip().partition("\n")[0]
    return line.rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .") or type(error).__name__
