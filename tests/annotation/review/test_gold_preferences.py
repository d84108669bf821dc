"""Review, calibration and the labelers' figures in a study that compares."""

import pytest

from annotation.labeling.payload import feedback, payload_of
from annotation.panel.performance import Share, performances
from annotation.review.gold import GoldAnswer, export_gold, outside_sample, set_gold, use_as_gold
from annotation.review.queue import disagreements
from annotation.verdicts.compared_units import compared_units, compared_units_of
from annotation.verdicts.preferences import import_preferences
from metadata.lib.errors import Refused
from tests import cast

SYSTEMS = ["x", "y", "z"]


def earlier_text(response, _):
    return -int(response["text"].split()[1])


def make(owner, labelers, **options):
    options = {"asks": "pairs", "sample": 3} | options
    return cast.make_study("study", 4, SYSTEMS, labelers=labelers, researchers=[owner], **options)


def with_gold(study, owner, purpose):
    """The later system is known to be better, which is also what `cast.label` says by default."""
    item = outside_sample(study).first()
    set_gold(item, {unit.ids: GoldAnswer("b", "Fuller.") for unit in compared_units_of(item)}, owner)
    use_as_gold(item, purpose)
    return item


def vote(study, votes):
    rows = [
        {"instance": instance, "system_a": "x", "system_b": "y", "rater": f"r{n}", "winner": winner}
        for instance, winners in votes.items()
        for n, winner in enumerate(winners.split())
    ]
    import_preferences(cast.jsonl(rows), study)


@pytest.mark.parametrize("asks", ["pairs", "ranking"])
def test_calibration_passes_only_those_who_match_and_explains_as_shown(owner, labelers, asks):
    study = make(owner, labelers, asks=asks)
    with_gold(study, owner, "calibration")
    for user, merit, passes in zip(labelers, (None, earlier_text, lambda *_: 0), (True, False, False), strict=True):
        [practice] = cast.label(study, user, merit=merit)
        texts, rows = {each["id"]: each["text"] for each in payload_of(practice)["responses"]}, feedback(practice)
        assert [(row["right"], row["winner"] == row["known"], row["reason"]) for row in rows] == [
            (passes, passes, "Fuller.")
        ] * 3
        assert all(texts[row[row["known"]]] == max(texts[row["a"]], texts[row["b"]]) for row in rows)
        assert cast.membership(study, user).passed_calibration is passes
    assert list(disagreements(study)) == []


def test_a_hidden_check_grades_in_silence(owner, labelers):
    study = make(owner, labelers)
    study.panel.check_every = 2
    study.panel.save()
    with_gold(study, owner, "check")
    assert [feedback(each) for each in cast.label(study, labelers[0], count=4, merit=earlier_text)] == [None] * 4
    figures = performances(study)[cast.membership(study, labelers[0]).pk]
    assert (figures.checks, len(figures.items), figures.ties) == (Share(0, 3), 3, Share(0, 9))


def test_a_pair_that_nobody_is_asked_about_cannot_grade(owner, labelers):
    study = make(owner, labelers, pairs_per_instance=2)
    item = outside_sample(study).first()
    row = {"instance": item.instance.key, "rater": "r", "winner": "a"}
    import_preferences(cast.jsonl([row | {"system_a": a, "system_b": b} for a, b in ("xy", "xz", "yz")]), study)
    set_gold(item, {compared_units_of(item)[-1].ids: GoldAnswer("a")}, owner)
    with pytest.raises(Refused, match="no gold preference to grade by"):
        use_as_gold(item, "calibration")


def test_opposite_winners_head_the_queue_and_are_resolved_there(owner, labelers, client_of, api_of):
    study, client, api = make(owner, labelers), client_of(owner), api_of(owner)
    vote(study, {"q1": "a tie a", "q2": "a a a", "q3": "a b a", "q4": "b"})
    first, second = compared_units(study, disagreements(study))
    assert [unit.criterion.item.instance.key for unit in (first, second)] == ["q3", "q1"]
    prefix = "{}-{}".format(*first.ids)
    sent = {"criterion": first.ids[0], "pair": first.ids[1], f"{prefix}-score": "b", f"{prefix}-reason": "Right."}
    assert "1 disagreement " in client.post("/studies/study/review/", sent, follow=True).text
    assert list(export_gold(study))[1].startswith("q3,x,y,Overall,,Right.,owner,")

    address = f"POST studies/study/items/{second.criterion.item_id}/known/"
    answer = {"criterion": second.ids[0], "pair": second.ids[1], "winner": "tie"}
    api(address, {"scores": []}, 400)
    api(address, {"preferences": [answer | {"pair": first.ids[1]}]}, 400)
    assert api(address, {"preferences": [answer]})["units"][0]["known"]["winner"] == "tie"
    assert api("GET studies/study/review/?resolved=false")["count"] == 0
    assert sorted(row["winner"] for row in api("GET studies/study/review/known/")["results"]) == ["b", "tie"]
    assert [row["known"] for row in api("GET studies/study/panel/known/")["results"]] == [1, 1]


def test_a_labeler_s_figures_are_ties_likeness_and_side(owner, labelers, client_of):
    study = make(owner, labelers)
    vote(study, {"q1": "a tie a", "q2": "a b"})
    figures = {each.rater.name: each for each in performances(study).values()}
    assert (figures["r0"].same_as_others, figures["r0"].chose_first) == (Share(1, 3), None)
    assert figures["r1"].ties == Share(1, 2)
    cast.label(study, labelers[0], count=3, merit=lambda response, _: -response["id"])
    membership = cast.membership(study, labelers[0])
    assert performances(study)[membership.pk].chose_first.whole == 9
    for address in ("", f"labelers/{membership.pk}/", "rules/", "known/"):
        page = client_of(owner).get(f"/studies/study/panel/{address}").text
        assert "preferences" in page
        assert "point" not in page
