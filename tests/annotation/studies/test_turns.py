"""A study that scores each turn of a conversation."""

import json
import re
from collections import Counter
from html import unescape

import pytest
from django.urls import reverse

from annotation.labeling.payload import payload_of
from annotation.models import Score
from annotation.panel.members import add_labelers
from annotation.panel.rules import change_rules
from annotation.panel.status import completion_of
from annotation.review.gold import GoldAnswer, gold_in_use, set_gold, use_as_gold, withdraw_gold
from annotation.sample.drawing import grow_sample
from annotation.studies.copying import create_study_like
from annotation.studies.creating import create_study
from annotation.studies.updating import update_study
from annotation.verdicts.preferences import export_preferences, import_preferences
from annotation.verdicts.scores import export_scores, import_scores
from flaskeval.archives.consistency import faults
from flaskeval.archives.training.exporting import TrainingExport
from flaskeval.reports.building import report_on_file
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.on_study import report_on_study
from flaskeval.reports.render.as_text import narrowed, render_opening
from flaskeval.updates.preview import preview_update
from judging.models import Call, Transcript
from metadata.datasets.browsing import find_instances
from metadata.importing import import_instances, import_responses
from metadata.lib.errors import Refused
from metadata.models import Dataset
from tests.cast import jsonl, label, make_labelers
from tests.judging.running import run_judge, standin  # noqa: F401

TURNS = {"alpha": 2, "beta": 2, "gamma": 1}


def answer(key, system, turns):
    said = [{"role": "assistant", "content": f"Ответ 1/{system[1:]}"}]
    for turn in range(2, turns + 1):
        said += [{"role": "user", "content": f"Вопрос {turn}/"}, said[0] | {"content": f"И Ответ {turn}/{system[1:]}"}]
    return {"instance": key, "system": system, "messages": said}


@pytest.fixture
def chats(db):
    shared = {"skills": ["Factuality"], "reference": "Turn 1: один\n\nTurn 2: два"}
    import_instances(jsonl([{"id": f"q{n}", "instruction": f"Why {n}?"} | shared for n in range(3)]), "chats")
    import_responses([jsonl([answer(f"q{n}", *each) for n in range(3) for each in TURNS.items()])], "chats")


def of_turns(name="turns", **options):
    return create_study(name, "chats", unit="turn", **options)


def label_all(study, labelers, **how):
    return [payload_of(each) for user in labelers for each in label(study, user, count=99, **how)]


def labels_per_unit(study):
    given = study.kind.model.objects.counted(study).filter(rater__kind="human")
    return Counter(Counter(given.values_list("criterion", study.kind.subject)).values())


def rows(chunks):
    return [json.loads(line) for line in "".join(chunks).splitlines()]


def test_labelers_and_judges_get_nothing_of_a_later_turn(chats, run_judge):  # noqa: F811
    study = of_turns(labelers=(four := make_labelers(4, "panelist")))
    shown = label_all(study, four)
    assert [(each["turn"], len(each["responses"])) for each in shown] == [(1, 3), (2, 2)] * 9
    for each in shown:
        sent = json.dumps(each, ensure_ascii=False)
        assert "Ответ 1/" in sent
        assert {later in sent for later in ("Вопрос 2/", "Ответ 2/", "два")} == {each["turn"] == 2}
    assert labels_per_unit(study) == {3: 15}

    run_judge(study)
    run_judge(study)
    assert Counter(Call.objects.values_list("turn", flat=True)) == {1: 9, 2: 6}
    for turn, messages in Transcript.objects.values_list("call__turn", "messages"):
        sent = " ".join(each["content"] for each in messages)
        assert {later in sent for later in ("Ответ 2/", "два")} == {turn == 2}
        assert f"In turn {turn} only" in sent
    assert Score.objects.filter(rater__kind="judge").count() == 15
    assert not list(faults(study))


def test_scores_keep_their_turns_in_files_and_reports(chats, labelers):
    study = of_turns(labelers=labelers)
    label_all(study, labelers, score=lambda response, _: 5 if "2/" in response["text"] else 1)
    exported = rows(export_scores(study, "jsonl"))
    assert {(row["turn"], row["score"], row["words"]) for row in exported} == {(1, 1, 2), (2, 5, 3)}
    report = report_on_study(study, Options())
    assert (report.totals["unit"], report.counts.instances) == (15, 3)
    assert set(zip(report.table.score, report.table.words, strict=True)) == {(1, 2), (5, 3)}
    by_turn = report.figures()["systems"]["alpha"]["human"]["by_attribute"]["turn"]
    assert {turn: each["value"] for turn, each in by_turn.items()} == {"1": 1, "2": 5}
    assert not report.asked_for().contents()
    assert report.what_is_counted == "A unit is one turn of a response on one skill."
    by_turn = narrowed(render_opening(report_on_study(study, Options(by=("turn",))), width=80), 80).decode()
    assert "differ by turn" in by_turn
    assert max(map(len, by_turn.splitlines())) <= 80
    assert report_on_file(jsonl(exported), Options()).origin.digest == report.origin.digest

    again = of_turns("again")
    assert import_scores(jsonl(exported), again).added == 45
    assert completion_of(again).complete == 3
    whole = create_study("whole", "chats")
    with pytest.raises(Refused, match="--unit turn"):
        import_scores(jsonl(exported), whole)
    row = {"instance": "q0", "system": "gamma", "rater": "r", "score": 3}
    with pytest.raises(Refused, match="has no turn 2"):
        import_scores(jsonl([row | {"turn": 2}]), again)
    with pytest.raises(Refused, match="No turn is named"):
        import_scores(jsonl([row | {"system": "beta"}]), again)
    import_scores(jsonl([row]), whole)
    assert "turn" not in rows(export_scores(whole, "jsonl"))[0]


def test_a_cell_leads_to_the_units_of_its_turn(chats, labelers, admin, client_of):
    label_all(of_turns(labelers=labelers), labelers[:1])
    client = client_of(admin)
    page = client.get("/studies/turns/report/systems/").text
    first = unescape(re.search(r'href="([^"]*/cells/[^"]*)"', page[page.index('id="slices"') :])[1])
    listed = client.get(first).context["page"]
    assert [(each.turn, each.text) for each in listed] == [(1, "Ответ 1/lpha")] * 3


def test_each_turn_has_its_own_winner(chats, labelers):
    study = of_turns(labelers=labelers, asks="pairs")
    wins = ("Ответ 1/lpha", "И Ответ 2/eta")
    shown = label_all(study, labelers, merit=lambda response, _: response["text"] in wins)
    assert {(each["turn"], len(each["pairs"])) for each in shown} == {(1, 3), (2, 1)}
    exported = rows(export_preferences(study, "jsonl"))
    assert {(row["turn"], row["winner"]) for row in exported if row["system_b"] == "beta"} == {(1, "a"), (2, "b")}
    assert import_preferences(jsonl(exported), of_turns("again", asks="pairs")).added == 36
    assert report_on_file(jsonl(exported), Options()).totals == {"preference": 36, "pair": 12}


def test_an_update_asks_only_for_new_turns_and_a_like_study_for_none(chats, labelers):
    study = of_turns(labelers=labelers, sample=2)
    label_all(study, labelers)
    import_responses([jsonl([answer(f"q{n}", "gamma", 3) for n in range(3)])], "chats", replace=True)
    update_study(study)
    shown = label_all(study, labelers)
    assert [(each["turn"], len(each["responses"])) for each in shown] == [(1, 1), (2, 1), (3, 1)] * 6
    grow_sample(study, 1)
    label_all(study, labelers)
    assert labels_per_unit(study) == {3: 21}

    like = create_study_like("like", study)
    assert like.by_turn
    assert not label_all(like, labelers)
    assert labels_per_unit(like) == {3: 21}


@pytest.mark.parametrize("purpose", ["calibration", "check"])
def test_a_gold_conversation_is_given_whole(chats, labelers, owner, purpose):
    study = of_turns(sample=2, labelers=labelers[:1])
    study.panel.check_every = 2
    study.panel.save()
    item = study.items.get(position=2)
    alpha = item.instance.responses.get(system__name="alpha")
    set_gold(item, {(each.pk, alpha.pk): GoldAnswer(4) for each in item.criteria.all()}, owner)
    use_as_gold(item, purpose)
    add_labelers(study, labelers[1:])
    done = [each.sampled for each in label(study, labelers[1], count=99)]
    assert [each.turn for each in done] == [1, 2] * 3
    assert [each.item_id for each in done[::2]] == [each.item_id for each in done[1::2]]
    withdraw_gold(item)
    assert not gold_in_use(study)


@pytest.mark.parametrize("asks", ["scores", "pairs"])
def test_a_preview_counts_each_turn_that_an_update_adds(chats, labelers, run_judge, asks):  # noqa: F811
    study = of_turns(labelers=labelers[:1], asks=asks)
    change_rules(study, labelers_per_instance=1)
    label(study, labelers[0], count=4)  # Nobody begins the last conversation.
    run_judge(study)
    import_instances(jsonl([{"id": "new", "instruction": "How?", "skills": ["Factuality"]}]), "chats")
    changed = [answer(f"q{n}", "gamma", 3) for n in range(3)] + [answer("new", name, 3) for name in TURNS]
    import_responses([jsonl(changed + [answer(key, "delta", 4) for key in ("q0", "q1", "q2")])], "chats", replace=True)
    given = study.kind.model.objects.filter(rater__kind="human")
    before, calls, preview = given.count(), Call.objects.count(), preview_update(study)
    update_study(study)
    label_all(study, labelers[:1])
    run_judge(study)
    assert preview.verdicts == given.count() - before - before // 2
    assert preview.judges[0].calls == Call.objects.count() - calls


@pytest.fixture
def twins(chats):
    """One system equals alpha in every turn, and one in the first only."""
    parting = [answer(f"q{n}", "alpha", 2) | {"system": "parting"} for n in range(3)]
    for row in parting:
        row["messages"][-1]["content"] = "Иначе"
    import_responses([jsonl(parting + [answer(f"q{n}", "alpha", 2) | {"system": "twin"} for n in range(3)])], "chats")


@pytest.mark.slow
@pytest.mark.parametrize("asks", ["scores", "ranking"])
def test_equal_responses_and_samples_give_the_figures_of_the_export(twins, labelers, run_judge, asks):  # noqa: F811
    second = [answer("q0", "beta", 2), answer("q1", "xother", 3) | {"system": "beta"}]
    import_responses([jsonl(row | {"sample": 2} for row in second)], "chats")
    study = of_turns(labelers=labelers, asks=asks)
    for n, user in enumerate(labelers):
        opinion = lambda response, _, n=n: 1 + (len(response["text"]) + n // 2) % 5  # noqa: E731
        label_all(study, [user], score=opinion, merit=opinion)
    run_judge(study)
    assert set(labels_per_unit(study)) == {3}
    exported = rows((export_preferences if study.compares else export_scores)(study, "jsonl"))
    human = [row for row in exported if row["kind"] == "human"]
    if study.compares:
        assert Counter(row["turn"] for row in human) == {1: 10 * 9, 2: 6 * 9}
    else:
        assert Counter(row["turn"] for row in human) == {1: 17 * 3, 2: 14 * 3, 3: 3}
        assert {(row["system"], row["turn"]) for row in human if row["scored_as"]} == {
            (system, turn) for system in ("twin", "beta") for turn in (1, 2)
        }
    ours, theirs = report_on_study(study, Options()), report_on_file(jsonl(exported), Options())
    assert ours.origin.digest == theirs.origin.digest
    ours, theirs = (each.figures()["preferences"] if study.compares else each.figures() for each in (ours, theirs))
    for key in ("agreement", "human", "judges") if study.compares else ("agreement", "systems", "samples"):
        assert ours[key] == theirs[key]
    assert not list(faults(study))


@pytest.mark.parametrize("asks", ["scores", "pairs"])
def test_a_turn_is_a_row_of_training_data(twins, labelers, asks):
    study = of_turns(labelers=labelers, sample=1, asks=asks)
    opinion = lambda response, _: 5 if "lpha" in response["text"] else 1  # noqa: E731
    label_all(study, labelers, score=opinion, merit=opinion)

    def said(messages):
        return [each["content"] for each in messages]

    ratings = [(row["turn"], row["systems"]) for row in TrainingExport(study).rows()]
    assert ratings[:3] == [(1, ["alpha", "parting", "twin"]), (1, ["beta"]), (1, ["gamma"])]
    assert ratings[3:] == [(2, ["alpha", "twin"]), (2, ["beta"]), (2, ["parting"])]
    first, _, last = (pairs := TrainingExport(study, "pairs")).rows()
    assert (len(first["prompt"]), said(first["chosen"])) == (1, ["Ответ 1/lpha"])
    assert said(last["prompt"][1:]) == ["Ответ 1/lpha", "Вопрос 2/"]
    assert said(last["chosen"] + last["rejected"]) == ["И Ответ 2/lpha", "Иначе"]
    assert "Left out, with different earlier turns: 1 pair." in pairs.summary()
    assert [said(row["completion"]) for row in TrainingExport(study, "best").rows()] == [
        said(row["chosen"]) for row in (first, last)
    ]


def test_pages_say_that_progress_and_caps_count_turns(chats, labelers, admin, client_of):
    label(study := of_turns(labelers=labelers), labelers[0], count=2)
    client = client_of(labelers[0])
    assert "You have labeled 2 turns." in client.get("/", follow=True).text
    assert "2 turns in " in client.get(reverse("labeling_history", args=[study.name])).text
    assert "Skip this turn" in client.get(reverse("labeling", args=[study.name])).text
    assert "The most turns for one labeler" in client_of(admin).get(reverse("panel_rules", args=[study.name])).text


def test_search_finds_only_what_was_said(db):
    said = [("user", 'Say "Grüezi"\new'), ("assistant", "A role model"), ("user", "More")]
    chat = [{"role": role, "content": text, "name": "hidden"} for role, text in said]
    import_instances(jsonl([{"id": "long", "messages": chat}, {"id": "user", "messages": chat[:1] + chat[2:]}]), "d")
    dataset = Dataset.objects.get()
    found = {"role": 1, "content": 0, "assistant": 0, "hidden": 0, "new": 0, '"grüezi"': 2, "MODEL more": 1, "user": 1}
    assert {words: len(find_instances(dataset, {"q": words})) for words in found} == found


def test_all_turns_of_a_conversation_are_in_the_overlap_or_out_of_it(chats, labelers):
    study = of_turns(labelers=labelers, overlap=0.3)
    label_all(study, labelers)
    assert labels_per_unit(study) == {3: 5, 1: 10}
    assert len(set(Score.objects.values_list("criterion__item", "rater").filter(assignment__slot__gt=0))) == 2
