import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from annotation.models import Score
from flaskeval.demo import load_demo
from judging.checks.rouge import rouge_l
from judging.checks.running import run_check
from metadata.support.errors import Refused
from tests import cast

TEXTS = st.text("aAb1 É_.\nİ", max_size=300)


@settings(derandomize=True, deadline=None)
@given(TEXTS, TEXTS)
def test_rouge_l_agrees_with_the_package(reference, response):
    expected = RougeScorer(["rougeL"]).score(reference, response)["rougeL"].fmeasure
    assert (rouge_l(reference, response) or 0) == pytest.approx(expected)


def test_a_check_scores_what_is_missing_and_nothing_without_a_reference(db):
    study = cast.make_study(instances=[{"reference": "Reply 1"}, {"reference": ""}])
    done = run_check(study, "rouge-l")
    assert (done.scored, done.unmeasured, run_check(study, "rouge-l").scored) == (2, 2, 0)
    assert sorted(Score.objects.values_list("value", flat=True)) == pytest.approx([1 / 3] * 3 + [2 / 3] * 3)


def test_a_check_takes_no_other_raters_name(study):
    with pytest.raises(Refused, match="another rater"):
        run_check(study, "rouge-l", "labeler-1")


def test_rouge_l_runs_live_in_the_demo(admin, client_of):
    load_demo()
    client = client_of(admin)
    assert "responses scored" in client.post("/studies/demo/judges/checks/rouge-l/", follow=True).text
    report = client.get("/studies/demo/report/").context["report"]
    assert (
        report.judges["ROUGE-L"].correlation.overall.units == report.judges["simulated-judge"].correlation.overall.units
    )
