"""Runs against the stand-in endpoint, worked in the test's own thread."""

import threading

import pytest

from judging.endpoint.configuration import configured_endpoint
from judging.judges.starting import Order, start_judge
from judging.models import Run
from judging.runner import settling
from judging.runner.progress import progress
from judging.runner.shift import Shift
from tests.judging.standin import StandIn

KEY = "made-up-key-0123456789"


@pytest.fixture
def standin(monkeypatch):
    monkeypatch.setattr(settling, "FIRST_BACKOFF_SECONDS", 0.005)
    monkeypatch.setattr("judging.runner.shift.LONGEST_TURN_SECONDS", 0.02)
    with StandIn() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


def work(run_id, stopping=None):
    """What a woken worker does, in the calling thread."""
    run = Run.objects.get(pk=run_id)
    Shift(run, configured_endpoint(run.endpoint), stopping or threading.Event()).work()
    return progress(run_id)


@pytest.fixture
def run_judge(study, standin):
    def run(on=study, model="model", **settings):
        return work(start_judge(on, Order(model, **settings)).run_id)

    return run
