import csv

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.labeling.claims import claim_next
from annotation.models import GoldScore, Score
from annotation.panel.members import add_labelers
from annotation.review.gold import GoldAnswer, gold_in_use, outside_sample, set_gold, use_as_gold, withdraw_gold
from annotation.review.queue import disagreements
from annotation.verdicts.scored_units import scored_units, scored_units_of
from annotation.verdicts.scores import import_scores
from metadata.lib.errors import Refused
from tests.cast import SYSTEMS, jsonl, label, make_labelers, make_study, membership
from tests.pages import drawn

QUEUE = "/studies/study/review/"


def give(study, instance, skill, values, kind="human"):
    unit = {"instance": instance, "system": SYSTEMS[0], "skill": skill, "kind": kind}
    rows = [unit | {"rater": f"{kind}-{n}", "score": v, "comment": f"<{kind} {v}>"} for n, v in enumerate(values)]
    import_scores(jsonl(rows), study)


def listed(study, **filters):
    units = scored_units(study, disagreements(study, **filters))
    return [[verdict.shown for verdict in unit.people] for unit in units]


def know(item, owner, value=4):
    units = scored_units_of(item)
    set_gold(item, {(unit.criterion.pk, unit.response.pk): GoldAnswer(value, "Why.") for unit in units}, owner)
    return item


def entry(form, score, reason=""):
    return {f"{form.prefix}-score": score, f"{form.prefix}-reason": reason}


def test_the_widest_disagreements_come_first(study):
    give(study, "q1", "Factuality", [3, 4])
    give(study, "q1", "Readability", [4, "N/A"])
    give(study, "q2", "Factuality", [1, 3, 5])
    give(study, "q2", "Readability", [2, 5])
    give(study, "q3", "Factuality", ["N/A", "N/A"])
    give(study, "q3", "Readability", [5, 5])
    give(study, "q3", "Readability", [1], kind="judge")
    give(study, "q4", "Factuality", [2])
    assert listed(study) == [["1", "3", "5"], ["4", "N/A"], ["2", "5"], ["3", "4"]]
    assert disagreements(study).count() == 4
    assert listed(study, skill="Factuality") == [["1", "3", "5"], ["3", "4"]]
    study.raters.filter(name="human-0").update(excluded_reason="Careless")
    assert listed(study) == [["3", "5"]]


def test_resolving_moves_no_figure(study, owner, labelers, client_of):
    for user, score in zip(labelers, (1, 3, 5), strict=True):
        label(study, user, score, count=2, comment=f"Thinks {score}")
    item, client = Score.objects.first().criterion.item, client_of(owner)
    give(study, item.instance.key, "Factuality", [2], kind="judge")

    def figures():
        return [client.get(f"/api/v1/studies/study/{part}/").json() for part in ("report", "scores")]

    before, page = figures(), client.get(QUEUE)
    assert before[0]["agreement"]["overall"]["units"] == 12
    assert all(words in page.text for words in ("Thinks 5", "&lt;judge 2&gt;", item.instance.instruction))
    form = page.context["forms"]()[0]
    item = form.unit.criterion.item
    unit = {"criterion": form.unit.criterion.pk, "response": form.unit.response.pk}
    assert "A lone reason" in client.post(QUEUE, unit | entry(form, "", "A lone reason")).text
    assert client.post(QUEUE, unit | entry(form, "N/A", "No claim is made")).status_code == 302
    assert (len(listed(study, resolved=True)), len(listed(study, resolved=False))) == (1, 11)
    assert "No claim is made" in client.get(f"/studies/study/items/{item.pk}/").text
    [row] = csv.DictReader(client.get(f"{QUEUE}export/").getvalue().decode("utf-8-sig").splitlines())
    assert (row["known_score"], row["reason"], row["set_by"]) == ("N/A", "No claim is made", "owner")

    use_as_gold(item, "calibration")
    [newcomer] = make_labelers(1, "new")
    add_labelers(study, [newcomer])
    assert label(study, newcomer)[0].sampled.item == item
    assert claim_next(membership(study, labelers[0])).sampled.round.purpose == "real"
    assert figures() == before


def test_pages_do_not_ask_more_as_data_grows(study, owner, client_of):
    client, counts = client_of(owner), []
    for keys in (["q1"], ["q2", "q3"]):
        for key in keys:
            give(study, key, "Factuality", [1, 5])
            know(study.items.get(instance__key=key), owner)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(f"{QUEUE}?show=all").status_code == 200
            assert client.get("/studies/study/panel/known/").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_only_the_studys_researchers_review(study, outsider, labelers, client_of):
    item = study.items.first()
    for user, status in ((outsider, 404), (labelers[0], 403)):
        for path in ("review/", "review/export/", "panel/known/", f"items/{item.pk}/", f"items/{item.pk}/use/"):
            assert client_of(user).post(f"/studies/study/{path}").status_code == status
    make_study("theirs", researchers=[outsider])
    unit = {"criterion": item.criteria.first().pk, "response": item.instance.responses.first().pk}
    assert client_of(outsider).post("/studies/theirs/review/", unit).status_code == 404


def test_an_instance_in_the_work_or_without_answers_tests_nobody(owner):
    study = make_study(sample=2)
    with pytest.raises(Refused, match="still to score"):
        use_as_gold(know(study.items.get(position=0), owner), "check")
    spare = outside_sample(study).first()
    with pytest.raises(Refused, match="no gold score"):
        use_as_gold(spare, "check")
    with pytest.raises(Refused, match="not on the scale"):
        know(spare, owner, 6)
    use_as_gold(know(spare, owner), "check")
    with pytest.raises(Refused, match="hidden check already"):
        use_as_gold(spare, "calibration")
    with pytest.raises(Refused, match="Withdraw it first"):
        set_gold(spare, dict.fromkeys(spare.criteria.values_list("pk", "gold_scores__response")), owner)
    withdraw_gold(spare)
    use_as_gold(spare, "calibration")
    assert gold_in_use(study).get().round.purpose == "calibration"


def test_saving_an_old_item_page_keeps_a_colleagues_entries(study, owner, client_of):
    item, client = study.items.first(), client_of(owner)
    path = f"/studies/study/items/{item.pk}/"
    first, second, *_ = client.get(path).context["entries"]
    old = drawn(client, path, f"{first.prefix}-score")
    old.send(entry(first, "2"))
    old.send(entry(second, "5"))
    assert sorted(GoldScore.objects.values_list("value", flat=True)) == [2, 5]


def test_a_withdrawn_item_grades_nobody_and_the_pass_mark_still_applies(owner, labelers):
    study = make_study(sample=1, labelers=labelers)
    unfair, fair, last = outside_sample(study)
    for item, value in ((unfair, 1), (fair, 5), (last, 5)):
        use_as_gold(know(item, owner, value), "calibration")
    label(study, labelers[0], 5, count=2)
    label(study, labelers[1], 1, count=2)
    withdraw_gold(unfair)
    withdraw_gold(last)
    assert [membership(study, user).passed_calibration for user in labelers] == [True, False, None]
    assert claim_next(membership(study, labelers[2])).sampled.item == fair


def test_the_pass_mark_holds_when_the_last_practice_item_falls_away(owner, labelers):
    study = make_study(instances=5, labelers=labelers, sample=2)
    first, second, *_ = outside_sample(study)
    for item in (first, second):
        use_as_gold(know(item, owner, 5), "calibration")
    [practice] = label(study, labelers[0], 1)
    withdraw_gold(second if practice.sampled.item == first else first)
    assert claim_next(membership(study, labelers[0])) is None
    assert membership(study, labelers[0]).passed_calibration is False


def test_skill_keys_do_not_tell_which_instances_are_in_the_sample(db):
    study = make_study(instances=20, sample=5)
    positions = list(study.items.order_by("criteria").values_list("position", flat=True))
    assert positions != sorted(positions)
