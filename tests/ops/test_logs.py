import io
import logging
import re
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest
from django.db import OperationalError, connection, transaction
from django.test import Client
from django.utils import timezone

from flaskeval.accounts.users import add_user, issue_sign_in_link, issue_token
from flaskeval.ops import logs
from judging.models import Run
from judging.runs.control import cancel_run, pause_run, resume_run
from metadata.models import Dataset

pytestmark = pytest.mark.django_db
FORGED = "\n2030-01-01T00:00:00Z INFO judging.runs: forged\r\x1b[2K\u2028again"


@pytest.fixture
def log():
    """Gives what the site has written so far."""
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(logs.Formatter())
    logging.root.addHandler(handler)
    yield handler.stream.getvalue
    logging.root.removeHandler(handler)


def fail_with(monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("flaskeval.accounts.users.digest_of", fail)
    return Client(raise_request_exception=False)


def test_an_error_page_and_its_traceback_share_an_id_and_the_link_stays_out(monkeypatch, log):
    link = issue_sign_in_link(add_user("someone", "labeler"))
    page = fail_with(monkeypatch, ValueError(f"no good{FORGED}")).get(link)
    assert page.status_code == 500
    assert f"<code>{page['X-Request-ID']}</code>" in page.text
    first, *rest = log().splitlines()
    assert first.endswith(f"[{page['X-Request-ID']}]: Internal Server Error: /accounts/link/[hidden]/")
    assert "  | ValueError: no good" in rest
    assert all(line.startswith("  | ") and line.isprintable() for line in rest)
    assert link.split("/")[-2] not in log()


def test_a_database_error_that_is_no_outage_keeps_its_traceback(monkeypatch, log):
    link = issue_sign_in_link(add_user("someone", "labeler"))
    assert fail_with(monkeypatch, OperationalError("no such column: x")).get(link).status_code == 500
    assert "Traceback" in log()


def test_requests_are_logged_only_when_asked_for_and_one_line_each(client, settings, log):
    client.get("/accounts/login/")
    assert not log()
    settings.FLASKEVAL_LOG_REQUESTS = True
    client.get("/accounts/login/?next=/private", HTTP_X_FORWARDED_FOR="192.0.2.1")
    client.get(f"/{quote(FORGED)}/")
    client.get("/health/")
    first, second = log().splitlines()
    assert re.fullmatch(r"\S+Z INFO flaskeval.requests \[\w{12}]: 127.0.0.1 GET /accounts/login/ 200 \d+ ms", first)
    assert "GET /%0A2030" in second


def test_no_secret_reaches_the_log_whoever_writes_it(monkeypatch, log):
    monkeypatch.setenv("OPENAI_API_KEY", "first-secret")
    monkeypatch.setenv("FLASKEVAL_ENDPOINT_B_URL", "http://127.0.0.1:1/v1?api-key=second-secret")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:third%2Fsecret@localhost/store")
    token = issue_token(add_user("someone", "labeler"))
    texts = ["first-secret", "second-secret", "third/secret", token, "Bearer secret", "redis://:secret@localhost"]
    texts += ["/join/long-enough-secret/", "/crowd/1:2:long-enough-secret", "?next=%2Fjoin%2Flong-enough-secret%2F"]
    for text in texts:
        logging.getLogger("a.library").error("%s", text, exc_info=ValueError(text))
    assert log().count(logs.HIDDEN) == 2 * len(texts)
    assert "secret" not in log()
    assert token not in log()


def test_the_level_is_ours_alone():
    configuration = logs.configuration("debug")
    assert (configuration["loggers"]["judging"]["level"], configuration["root"]["level"]) == ("DEBUG", "WARNING")


def test_each_change_of_a_runs_state_is_logged_once_it_is_committed(caplog, log, django_capture_on_commit_callbacks):
    caplog.set_level(logging.INFO, "judging")
    dataset = Dataset.objects.create(name="data")
    with django_capture_on_commit_callbacks(execute=True):
        run = Run.objects.create(job="tagging", dataset=dataset, model="m", concurrency=1, resumed_at=timezone.now())
        with transaction.atomic():
            cancel_run(run.pk, "Rolled back.")
            transaction.set_rollback(True)
        pause_run(run.pk, "Paused\nby someone.")
        pause_run(run.pk, "Again.")
        resume_run(run.pk)
    assert [line.partition(": ")[2] for line in log().splitlines()] == [
        f"Run {run.pk} started (tagging, model 'm').",
        f"Run {run.pk} paused (tagging, model 'm'). Paused\\nby someone.",
        f"Run {run.pk} finished (tagging, model 'm').",
    ]


def test_a_wait_for_the_database_is_logged_once_a_minute():
    [name] = logs.configuration("")["handlers"]["stderr"]["filters"]
    repeats = logs.configuration("")["filters"][name]["()"]()

    def passes(second, run=1, cause=None):
        fields = {"levelno": logging.WARNING, "created": second, "msg": "Run %s waits: %s"}
        return repeats.filter(logging.makeLogRecord(fields | {"args": (run, cause or OperationalError("away"))}))

    assert [second for second in range(150) if passes(second)] == [0, 60, 120]
    assert passes(150, run=2)
    assert passes(150, cause=OperationalError("too many clients"))
    assert all(passes(second, cause="another matter") for second in (150, 151))


@pytest.mark.sqlite
@pytest.mark.django_db(transaction=True)
def test_a_write_that_waited_too_long_is_told_to_try_again(study, labelers, api_of):
    call = api_of(labelers[0])
    call.client.raise_request_exception = False
    connection.cursor().execute("PRAGMA busy_timeout = 1")
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN IMMEDIATE")
        answer = call.send("POST studies/study/next/")
    connection.close()
    assert (answer.status_code, answer["Retry-After"]) == (503, "5")
