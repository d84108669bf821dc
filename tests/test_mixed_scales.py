"""A rubric that holds a no or yes beside scores from 1 to 5."""

import json

import numpy as np
import pytest
from django.core.management import CommandError

from annotation.assignments.calibration import grade
from annotation.models import Criterion, Score
from annotation.review.gold import GoldAnswer, set_gold
from annotation.review.queue import disagreements
from annotation.verdicts.scored_units import responses_of
from annotation.verdicts.scores import import_scores
from flaskeval.reports.building import report_on_file
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.data.scores import scores_csv
from judging.judges.ablations import ablation_steps
from judging.judges.protocols import Protocol
from judging.judges.starting import JudgeOptions, start_judge
from judging.replies import Unreadable, read_verdict
from metadata.files import Source
from metadata.lib.errors import Refused
from metadata.rubrics import save_rubric
from metadata.rubrics.reading import parse_rubric
from metadata.rubrics.text import as_yaml, text_of
from tests import cast
from tests.judging.running import work
from tests.judging.standin import score_for
from tests.reports.tables import figures, source_of
from tests.test_other_scales import output_of

RUBRIC = """
skills:
  - {name: Réussi, question: Is it done, levels: {0: No, 1: Yes}}
  - {name: Tone, question: Is it kind, levels: [a, b, c, d, e]}
  - {name: Wit, question: Is it funny, levels: [a, b, c, d, e]}
"""
SCALES = {"Réussi": range(2), "Tone": range(1, 6), "Wit": range(1, 6)}
HEADER = "instance,system,skill,rater,kind,score,scale,difficulty"


@pytest.fixture
def mixed(db, labelers):
    save_rubric("mixed", parse_rubric(RUBRIC))
    return cast.make_study(rubric="mixed", labelers=labelers, instances=6)


def rows_of(score, count=60):
    """`score` gets a generator, the skill's scale and the system."""
    random = np.random.default_rng(0)
    return [
        [n, system, skill, rater, kind, score(random, scale, system), f"{scale[0]} to {scale[-1]}", n % 2 + 1]
        for n in range(count)
        for system in "xy"
        for skill, scale in SCALES.items()
        for rater, kind in (("a", "human"), ("b", "human"), ("j", "judge"), ("k", "judge"))
    ]


def by_chance(random, scale, system):
    """Nearly all pass, and the other scores are low, so that pooling would find agreement."""
    return int(random.random() < 0.9 - 0.2 * (system == "y")) if len(scale) == 2 else int(random.integers(1, 4))


def test_the_form_and_the_file_keep_each_scale(mixed, page_of, owner):
    assert parse_rubric(as_yaml(text_of(mixed.rubric))) == text_of(mixed.rubric)
    page = page_of(owner)
    page.goto(f"/rubrics/{mixed.rubric.pk}/edit/")
    wit = page.locator(".skill").nth(2)
    wit.locator("[name=skill_points]").select_option("3")
    wit.locator("[name=skill_lowest]").fill("-1")
    assert wit.locator(".level:visible .badge").all_inner_texts() == ["-1", "0", "1"]
    page.get_by_role("button", name="Save").click()
    page.wait_for_selector("text=Saved mixed v2")
    assert type(mixed.rubric).objects.get(name="mixed", version=2).scales == SCALES | {"Wit": range(-1, 2)}


def test_every_way_in_holds_a_score_to_its_own_skill(mixed, labelers, owner):
    with pytest.raises(Refused, match="a whole number from 0 to 1"):
        cast.label(mixed, labelers[0], 4)
    with pytest.raises(Refused, match="a whole number from 1 to 5"):
        cast.label(mixed, labelers[0], 0)
    done = Criterion.objects.filter(item__study=mixed, skill__name="Réussi").first()
    response = responses_of(done.item).first()
    with pytest.raises(Refused, match="Give 0 to 1"):
        set_gold(done.item, {(done.pk, response.pk): GoldAnswer(3)}, owner)
    row = {"instance": done.item.instance.key, "system": response.system.name, "skill": "Réussi", "rater": "r"}
    with pytest.raises(Refused, match="from 0 to 1"):
        import_scores(cast.jsonl([row | {"score": 3}]), mixed)
    with pytest.raises(Refused, match="names another scale"):
        import_scores(cast.jsonl([row | {"score": 1, "scale": "1 to 5"}]), mixed)


def test_a_no_against_a_yes_is_the_widest_disagreement_and_never_close(mixed, labelers, owner):
    cast.label(mixed, labelers[0], 1, count=6)
    cast.label(mixed, labelers[1], lambda _, skill: {"Réussi": 0, "Tone": 2, "Wit": 4}[skill["name"]], count=6)
    skill_of = dict(Criterion.objects.values_list("pk", "skill__name"))
    assert list(dict.fromkeys(skill_of[pk] for pk, _ in disagreements(mixed))) == ["Réussi", "Wit", "Tone"]
    item = mixed.items.first()
    response = responses_of(item).first().pk
    set_gold(item, {(each.pk, response): GoldAnswer(1) for each in item.criteria.all()}, owner)
    graded = grade(Score.objects.filter(rater__user=labelers[1]), mixed.panel)
    assert {skill_of[each.criterion]: each.is_right for each in graded} == {"Réussi": False, "Tone": True, "Wit": False}
    assert mixed.panel.tolerance_in_words == "within 1 point (0 for Réussi)"


def test_a_reply_is_read_on_each_skills_scale():
    assert read_verdict("Réussi: 0/1\nTone: 5/5\nWit: 1", [*SCALES], SCALES).scores == {
        "Réussi": 0,
        "Tone": 5,
        "Wit": 1,
    }
    for reply in ("Réussi: 4\nTone: 4\nWit: 4", "Réussi: 1/5\nTone: 4\nWit: 4", "Réussi: 1\nTone: 0\nWit: 4"):
        with pytest.raises(Unreadable):
            read_verdict(reply, [*SCALES], SCALES)


def test_a_study_its_export_and_its_archive_give_the_same_figures(transactional_db, mixed, standin, labelers, tmp_path):
    for user in labelers[:2]:
        cast.label(mixed, user, lambda said, skill: score_for(said["text"], skill["name"], SCALES[skill["name"]]), 6)
    work(start_judge(mixed, JudgeOptions("model")).run_id)
    asked = standin.requests[-1]["response_format"]["json_schema"]["schema"]["properties"]
    assert asked["Réussi"]["properties"]["score"]["enum"] == ["0", "1", "N/A"]
    with pytest.raises(Refused, match="different scales"):
        start_judge(mixed, JudgeOptions("other", protocol=Protocol(skill_agnostic=True)))
    assert len(list(ablation_steps(mixed, JudgeOptions("other")))) == 4

    (file := tmp_path / "scores.csv").write_text(output_of("export_scores", mixed.name))
    output_of("export_study", mixed.name, str(tmp_path / "study.zip"))
    output_of("import_study", str(tmp_path / "study.zip"), "--name", "back", "--rubric", "back")
    commands = ("report", mixed.name), ("agreement", str(file)), ("report", "back")
    study, *others = (json.loads(output_of(*each, "--judge", "model", "--format", "json")) for each in commands)
    for other in others:
        assert all(other[key] == study[key] for key in ("scales", "agreement", "systems", "ranking"))
    assert study["judges"]["model"]["overall"]["spearman"]["value"] == pytest.approx(1)
    assert study["judges"]["model"]["mean_difference"]["overall"]["value"] == 0
    card = output_of("card", mixed.name)
    assert "from 0 to 1 (Réussi) or from 1 to 5 (Tone, Wit)" in card
    assert "within each scale" in card
    with pytest.raises(CommandError, match="runs from 0 to 1"):
        output_of("report", mixed.name, "--baseline", cast.SYSTEMS[0], "--max-drop", "1")


def test_pooling_makes_no_agreement_out_of_chance():
    rows = rows_of(by_chance)
    found = figures(HEADER, rows)
    done, rest = (
        figures(HEADER, [row for row in rows if (row[2] == "Réussi") == is_done]) for is_done in (True, False)
    )
    for path in (
        ("agreement", "overall", "alpha_ordinal"),
        ("agreement", "overall", "ac2"),
        ("agreement", "pairs", 0, "kappa_quadratic"),
        ("agreement", "by_difficulty", "1", "alpha_interval"),
        ("judges", "j", "overall", "spearman"),
        ("among_judges", "agreement", "alpha_ordinal"),
    ):
        whole, one, two = (at(each, *path) for each in (found, done, rest))
        assert whole["value"] == pytest.approx((one["value"] + 2 * two["value"]) / 3)
        assert whole["low"] < whole["value"] < whole["high"]
    assert found["agreement"]["overall"]["alpha_ordinal"]["value"] < 0.1
    assert found["agreement"]["overall"]["within_one"] == rest["agreement"]["overall"]["within_one"]
    assert found["agreement"]["by_skill"] == done["agreement"]["by_skill"] | rest["agreement"]["by_skill"]
    assert (found["agreement"]["overall"]["units"], found["agreement"]["overall"]["instances"]) == (360, 60)


@pytest.mark.parametrize(("labelers_vary", "expected"), [(True, 2 / 3), (False, 1)])
def test_always_saying_yes_counts_as_no_correlation_where_labelers_vary(labelers_vary, expected):
    rows = rows_of(lambda *_: None)
    for row in rows:
        instance, _, skill, rater = row[:4]
        says_no = labelers_vary and rater != "j" and instance % 4 == 0
        row[5] = int(not says_no) if skill == "Réussi" else 1 + instance % 5
    found = figures(HEADER, rows)
    constant, honest = (found["judges"][name]["overall"] for name in "jk")
    for name in ("spearman", "kendall", "pearson"):
        assert (constant[name]["value"], honest[name]["value"]) == pytest.approx((expected, 1))
        assert constant[name]["low"] < expected
    assert constant["units"] == honest["units"]


def test_a_skill_keeps_its_scale_and_the_rest_runs_from_0_to_1():
    rows = rows_of(by_chance)
    source = source_of(HEADER, rows)
    report = report_on_file(source, Options(baseline="x", max_drop=0.2))
    found, alone = (
        report.figures(),
        report_on_file(source, Options(baseline="x", filters={"skill": ["Tone"]})).figures(),
    )
    for path in (
        ("systems", "y", "human"),
        ("judges", "j", "mean_difference"),
        ("baseline", "systems", "y", "human"),
    ):
        assert at(found, *path, "by_skill", "Tone") == pytest.approx(at(alone, *path, "by_skill", "Tone"))
    means = {skill: each["value"] for skill, each in found["systems"]["y"]["human"]["by_skill"].items()}
    overall = (means["Réussi"] + (means["Tone"] - 1) / 4 + (means["Wit"] - 1) / 4) / 3
    assert found["systems"]["y"]["human"]["overall"]["value"] == pytest.approx(overall)
    assert set(found["ranking"]["human"]["weakest_skills"]["y"]) == {"Tone", "Wit"}
    assert found["baseline"]["summary"] == "Passes: y is not more than 0.2 of the scale below x."
    assert "scales" not in alone
    frozen = "".join(scores_csv(report.table, report.origin.scale, report.origin.scales))
    assert report_on_file(Source("frozen.csv", frozen.encode()), Options()).figures()["systems"] == found["systems"]


@pytest.mark.parametrize(
    ("skill", "score", "scale", "said"),
    [("Tone", 1, "0 to 9", "has two scales"), ("New", 1, "", "has no scale"), ("Réussi", 3, "0 to 1", "off the scale")],
)
def test_a_file_whose_scales_are_unclear_is_refused(skill, score, scale, said):
    with pytest.raises(Refused, match=said):
        figures(HEADER, [*rows_of(by_chance, 2), [9, "x", skill, "a", "human", score, scale, 1]])


def at(data, *path):
    return at(data[path[0]], *path[1:]) if path else data
