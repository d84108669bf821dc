import json

import pytest

from judging.judges.ablations import ablation_steps
from judging.judges.protocols import Protocol
from judging.judges.starting import JudgeOptions
from judging.judges.style import style_steps
from judging.models import Judge, Run, StyleScore
from judging.runs.control import cancel_run
from judging.runs.scope import RunScope
from tests.judging.running import work
from tests.judging.standin import completion, response_in

PAGE = "/studies/study/judges/style-test/"
pytestmark = pytest.mark.django_db(transaction=True)  # The next step starts after a commit.


@pytest.fixture
def order(run_judge, standin):
    def rule(request):
        reply = f"At length: {response_in(request)}" if request["model"] == "writer" else json.dumps({"Overall": 2})
        return completion(reply)

    standin.rule = rule
    run_judge(name="j", protocol=Protocol(skill_agnostic=True), scope=RunScope(first=1))
    standin.requests.clear()
    return {"judge": Judge.objects.get().pk, "rewriter": "writer", "first": 3}


def work_on_all():
    while run := Run.objects.filter(state="running").first():
        work(run.pk)


def test_the_estimate_comes_first_and_then_each_run_starts_the_next(order, standin, owner, client_of):
    client = client_of(owner)
    assert "Make 16 calls" in client.post(PAGE, order).text
    assert (Run.objects.count(), standin.requests) == (1, [])
    for _ in range(2):  # A double click.
        assert "The next starts when it finishes" in client.post(PAGE, order | {"confirmed": ""}, follow=True).text
    work_on_all()
    assert [request["model"] for request in standin.requests] == ["model"] * 4 + ["writer"] * 6 + ["model"] * 6
    assert StyleScore.objects.values("response").distinct().count() == 6
    assert "j on rewrites" in client.get(PAGE).text
    assert "nothing left to do" in client.post(PAGE, order).text


@pytest.mark.parametrize(("had", "kept"), [(None, None), (3, 3), (1, 2)])
@pytest.mark.parametrize("steps", [style_steps, ablation_steps])
def test_a_test_on_fewer_instances_does_not_narrow_what_the_judge_covers(study, run_judge, steps, had, kept):
    run_judge(name="j", scope=RunScope(first=had))
    next(steps(study, JudgeOptions(model="model", name="j", scope=RunScope(first=2))))()
    assert Judge.objects.get(rater__name="j").limit.get("first") == kept


def test_every_step_runs_on_a_part_of_the_panels_sample_for_a_judge_that_is_here(order, owner, client_of):
    client_of(owner).post(PAGE, order | {"panel_sample": "on", "confirmed": ""})
    work_on_all()
    assert StyleScore.objects.values("response").distinct().count() == 6


def test_a_cancel_ends_the_test_even_if_the_judge_goes_on_later(order, owner, client_of, run_judge):
    client_of(owner).post(PAGE, order | {"confirmed": ""})
    cancel_run(Run.objects.get().pk, "No.")
    run_judge(name="j")
    assert Run.objects.get().state == "finished"
