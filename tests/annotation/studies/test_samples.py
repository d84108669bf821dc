"""Several responses of one system to one instance."""

import json
import random
from collections import Counter, defaultdict
from itertools import combinations, product
from math import prod, sqrt
from statistics import mean, variance

import pytest

from annotation.labeling.payload import payload_of
from annotation.models import Pair, Score
from annotation.responses import responses_of_study
from annotation.studies.copying import create_study_like
from annotation.studies.creating import create_study
from annotation.studies.overview import opening_notes
from annotation.studies.updating import update_study
from annotation.verdicts.scores import export_scores, import_scores
from flaskeval.archives.consistency import faults
from flaskeval.reports.building import report_on_file
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.on_study import report_on_study
from flaskeval.reports.render.as_json import report_data
from metadata.datasets.correcting import correct_instance
from metadata.datasets.exporting import response_lines
from metadata.importing import import_instances, import_responses
from metadata.lib.errors import Refused
from metadata.models import Dataset, Instance
from tests.cast import jsonl, label

# Alpha's first and third are equal, and so are its second and beta's.
TEXTS = {("alpha", 1): "да 5", ("alpha", 2): "нет 1", ("alpha", 3): "да 5", ("beta", 1): "нет 1"}
RESPONSES = [
    {"instance": f"q{n}", "system": system, "sample": sample, "text": text}
    for (system, sample), text in TEXTS.items()
    for n in range(2)
]


@pytest.fixture
def tries(db):
    instances = [{"id": f"q{n}", "instruction": f"Why {n}?", "skills": ["Factuality"]} for n in range(2)]
    import_instances(jsonl(instances), "tries")
    import_responses([jsonl(RESPONSES)], "tries")
    return Dataset.objects.get(name="tries")


@pytest.fixture
def labeled(tries, labelers):
    study = create_study("tries", "tries", labelers=labelers)
    shown = [each for user in labelers for each in label(study, user, count=9, score=lambda r, _: int(r["text"][-1]))]
    return study, [payload_of(each) for each in shown]


def rows(chunks):
    return [json.loads(line) for line in "".join(chunks).splitlines()]


def held(study):
    return sorted(responses_of_study(study).filter(instance__key="q0").values_list("system__name", "sample", "text"))


def scores(study):
    return Counter((row["system"], row["sample"], row["score"]) for row in rows(export_scores(study, "jsonl")))


def test_samples_export_as_they_came(tries):
    exported = rows(response_lines(tries, "jsonl"))
    assert sorted(map(json.dumps, exported)) == sorted(map(json.dumps, RESPONSES))
    assert "sample" not in rows(response_lines(tries, "jsonl", ["beta"]))[0]
    with pytest.raises(Refused, match=r"alpha \(sample 2\)"):
        import_responses([jsonl([RESPONSES[2] | {"text": "other"}])], "tries")
    with pytest.raises(Refused, match="not the number of a sample"):
        import_responses([jsonl([RESPONSES[2] | {"sample": 0}])], "tries")


def test_a_system_cannot_pass_for_a_sample(tries):
    import_responses([jsonl([RESPONSES[0] | {"system": "alpha (sample 2)"}])], "tries")
    with pytest.raises(Refused, match="could not be told from a sample"):
        create_study("both", "tries")


def test_equal_samples_share_a_score_and_both_count(labeled):
    study, shown = labeled
    assert {len(each["responses"]) for each in shown} == {2}
    assert "sample" not in json.dumps([each["responses"] for each in shown])
    assert Score.objects.count() == 12
    assert scores(study) == {("alpha", 1, 5): 6, ("alpha", 2, 1): 6, ("alpha", 3, 5): 6, ("beta", 1, 1): 6}
    exported = rows(export_scores(study, "jsonl"))
    assert {row["scored_as"] or "" for row in exported} == {"", "alpha", "alpha (sample 2)"}
    for report in report_on_study(study, Options()), report_on_file(jsonl(exported), Options()):
        found = report_data(report)
        assert found["systems"]["alpha"]["human"]["overall"]["value"] == pytest.approx(11 / 3)
        assert (report.totals, found["agreement"]["overall"]["units"]) == ({"score": 12, "unit": 8}, 4)

    again = create_study("again", "tries")
    with pytest.raises(Refused, match="no `sample` column"):
        import_scores(jsonl([{name: each[name] for name in each.keys() - {"sample"}} for each in exported[:1]]), again)
    import_scores(jsonl(exported), again)
    assert scores(again) == scores(study)
    assert Score.objects.count() == 24
    assert scores(create_study_like("like", study)) == scores(study)
    assert not list(faults(study))


def test_one_sample_is_replaced_or_added_alone(labeled):
    study, _ = labeled
    changed = [RESPONSES[0] | {"text": "new"}, RESPONSES[0] | {"sample": 4, "text": "more"}]
    import_responses([jsonl(changed)], "tries", replace=True)
    update_study(study)
    expected = sorted((*key, text) for key, text in (TEXTS | {("alpha", 1): "new", ("alpha", 4): "more"}).items())
    assert held(study) == expected
    assert scores(study) == {("alpha", 1, 5): 3, ("alpha", 2, 1): 6, ("alpha", 3, 5): 6, ("beta", 1, 1): 6}
    assert report_on_study(study, Options()).totals["score"] == 12
    correct_instance(Instance.objects.get(key="q0"), {"instruction": "How?"}, allow_copy=True)
    assert held(study) == expected
    assert not list(faults(study))


def test_a_comparison_takes_first_samples_and_says_so(tries):
    study = create_study("pairs", "tries", asks="pairs")
    import_responses([jsonl([RESPONSES[0] | {"sample": 4}])], "tries")
    update_study(study)
    assert list(Pair.objects.values_list("response_a__sample", "response_b__sample")) == [(1, 1)] * 2
    assert len(held(study)) == 2
    assert any("first sample" in note for note in opening_notes(study))


def test_figures_match_a_plain_calculation():
    dice, table, given = random.Random(1), [], defaultdict(lambda: defaultdict(list))
    for n, system in product(range(14), "ab"):
        for sample in range(1, dice.randint(3, 6)):
            about = {"instance": f"q{n}", "system": system, "sample": sample, "system_joined": int(system == "a")}
            for skill, scale in (("Done", range(2)), ("Tone", range(1, 6))):
                own = [dice.choice(scale) for _ in range(3)]
                given[system, skill][n].append(mean(own))
                asked = about | {"skill": skill, "scale": f"{scale[0]} to {scale[-1]}", "kind": "human"}
                table += [asked | {"rater": f"r{rater}", "score": score} for rater, score in enumerate(own)]
            given[system, "exact"][n].append(passed := dice.randint(0, 1))
            check = about | {"rater": "exact", "kind": "judge", "scale": "own", "score": passed}
            table += [check | {"skill": skill} for skill in ("Done", "Tone")]
    found = report_data(report_on_file(jsonl(table), Options(baseline="b")))

    def over_instances(figure, *key):
        return mean(map(figure, given[key].values()))

    for system, skill in given:
        if skill == "exact":
            figures = found["checks"][skill]["systems"][system]
            score = figures["mean"]
            assert figures["responses"] == over_instances(len, system, skill) * 14
        else:
            figures = found["samples"]["human"][system][skill]
            score = found["systems"][system]["human"]["by_skill"][skill]
            assert (score["units"], score["instances"]) == (over_instances(len, system, skill) * 14, 14)
        assert score["value"] == pytest.approx(over_instances(mean, system, skill))
        spread = figures["spread"]
        assert spread["low"] < spread["value"] == pytest.approx(sqrt(over_instances(variance, system, skill)))
        if skill == "Tone":
            assert not figures["pass_at_k"]
            continue
        both = over_instances(lambda own: mean(map(prod, combinations(own, 2))), system, skill)
        assert figures["pass_at_k"]["1"]["value"] == pytest.approx(score["value"])
        assert figures["pass_all_k"]["2"]["value"] == pytest.approx(both)
        assert figures["pass_at_k"]["2"]["value"] == pytest.approx(2 * score["value"] - both)

    done, tone = (over_instances(mean, "a", skill) - over_instances(mean, "b", skill) for skill in ("Done", "Tone"))
    [pair] = found["ranking"]["human"]["pairs"]
    assert abs(pair["difference"]["value"]) == pytest.approx(abs(done + tone / 4) / 2)
    assert found["baseline"]["systems"]["a"]["difference"]["value"] == pytest.approx((done + tone / 4) / 2)
    change = found["trend"]["versions"][1]["human"]["change"]
    assert change["difference"]["value"] == pytest.approx((done + tone / 4) / 2)
