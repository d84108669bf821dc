"""A study made like another carries over the work that still applies, and asks only for the rest."""

from collections import Counter

import pytest

from annotation.assignments.slots import real_sample
from annotation.labeling.claims import claim_next
from annotation.labeling.payload import payload_of
from annotation.labeling.work import revise_scores, save_draft
from annotation.models import Panel, Preference, Score
from annotation.panel.members import add_labelers, exclude_rater
from annotation.panel.rules import change_rules, close_panel, reopen_panel
from annotation.review.gold import GoldAnswer, gold_in_use, set_gold, use_as_gold
from annotation.sample.drawing import grow_sample, top_up
from annotation.sample.rounds import end_pilot, start_pilot
from annotation.studies.copying import create_study_like
from annotation.studies.creating import create_study
from annotation.studies.updating import update_study
from annotation.verdicts.preferences import export_preferences
from annotation.verdicts.scores import export_scores, import_scores
from flaskeval.archives.consistency import faults
from flaskeval.cards.building import card_of
from flaskeval.privacy.deleting import delete_study
from flaskeval.privacy.erasing import erase
from flaskeval.privacy.person import Person
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.on_study import report_on_study
from judging.judges.held_out import choose_judge, seal_of, seal_study
from judging.judges.starting import JudgeOptions, estimate, start_judge
from metadata.importing import import_instances, import_responses
from metadata.lib.errors import Refused
from metadata.rubrics import get_rubric
from tests import cast
from tests.annotation.studies.test_updating import correct, exported, replace
from tests.cast import SYSTEMS, jsonl, label, make_dataset, make_study, membership
from tests.judging.standin import prompt_of

ALPHA, BETA = SYSTEMS


def reword(name="Factuality"):
    """The next version of the default rubric, with one question changed."""
    rubric = get_rubric()
    skills = list(rubric.skills.all())
    rubric.pk, rubric.version = None, rubric.version + 1
    rubric.save()
    for skill in skills:
        skill.pk, skill.rubric, skill.question = None, rubric, skill.question + " Точно?" * (skill.name == name)
        skill.save()
    return rubric.name


def asked(study, labelers, **extras):
    """How often each skill of each text is shown, as they label all that they can."""
    shown = [payload_of(each) for user in labelers for each in label(study, user, count=99, seconds=60, **extras)]
    return Counter((r["text"], s["name"]) for each in shown for r in each["responses"] for s in each["skills"])


def labels_per_unit(study):
    given = study.kind.model.objects.counted(study).filter(rater__kind="human")
    return Counter(Counter(given.values_list("criterion", study.kind.subject)).values())


def test_only_a_reworded_skill_and_a_changed_response_are_scored_again(study, labelers, run_judge, standin):
    change_rules(study, hourly_rate=30, claim_minutes=7)
    asked(study, labelers)
    run_judge(input_price=1, output_price=2)
    first = labelers[0].raters.get().assignments.first()
    revise_scores(first, cast.full_scores(payload_of(first), 2))
    replace(study, "q1", ALPHA, "Новый.")
    new = create_study_like("new", study, rubric=reword())
    assert (new.panel.claim_minutes, list(new.researchers.all())) == (7, list(study.researchers.all()))
    carried = Score.objects.filter(rater__study=new)
    assert carried.count() == 7 * 2 * 4
    assert set(carried.values_list("created_at")) <= set(
        Score.objects.filter(rater__study=study).values_list("created_at")
    )
    assert set(carried.filter(value=2, rater__kind="human").values_list("history__value", flat=True)) == {4}
    costs = report_on_study(new, Options()).figures()["costs"]
    assert (costs["labelers"], costs["judges"]["model"]["cost"]) == (None, 0)

    again = asked(new, labelers)
    assert (len(again), set(again.values())) == (8 + 2, {3})
    assert {text for text, skill in again if skill != "Factuality"} == {"Новый."}
    standin.requests.clear()
    assert estimate(new, JudgeOptions("model")).calls == new.runs.get(state="paused").calls.count() == 8
    run_judge(on=new)
    assert Counter(prompt_of(each).count("\n## ") for each in standin.requests) == {1: 7, 3: 1}
    assert estimate(new, JudgeOptions("model")).calls == 0
    assert (labels_per_unit(new), len(exported(export_scores(new, "jsonl")))) == ({3: 24}, 96)
    assert not list(faults(new))
    told = "42 of the labelers' 72 scores and 14 of the judges' 24 scores were carried over from the study study."
    assert told in " ".join(report_on_study(new, Options()).origin.notes)
    methods = card_of(new).methods
    assert (told in methods, "A panel of 3 labelers gave 72 scores" in methods, "import" in methods) == (
        True,
        True,
        False,
    )


def test_a_chain_with_changing_labelers_never_gives_a_fourth_label(study, labelers):
    everyone = [*labelers, *cast.make_labelers(2, "late")]
    add_labelers(study, everyone)
    asked(study, labelers[:2])
    label(study, labelers[2], count=2)
    for week, skill in enumerate([*cast.SKILLS, "none"]):
        replace(study, f"q{week % 2 + 1}", SYSTEMS[week // 2], f"Week {week}.")
        study = create_study_like(f"week-{week}", study, rubric=reword(skill))
        everyone = [*everyone[2:], *everyone[:2]]
        label(study, everyone[-1], count=3)
        missing = 72 - Score.objects.counted(study).count()
        assert asked(study, everyone).total() == missing
        assert labels_per_unit(study) == {3: 24}
    last = create_study_like("last", study)
    assert (asked(last, everyone), labels_per_unit(last)) == ({}, {3: 24})
    assert set(Score.objects.counted(last).values_list("carried_from", flat=True)) == {f"week-{n}" for n in range(4)}
    exclude_rater(membership(last, everyone[0]), "Rushed.")
    replace(last, "q3", ALPHA, "Mended.")
    update_study(last)
    asked(last, everyone)
    assert labels_per_unit(last) == {3: 24}


def test_the_sample_is_kept_and_work_outside_a_smaller_one_is_used_when_it_grows(labelers):
    study = make_study(instances=8, labelers=labelers, sample=4)
    asked(study, labelers)
    make_dataset(study.dataset.name, 12)
    same = create_study_like("same", study)
    assert len({text[-4:] for text, _ in asked(same, labelers)}) == 2
    small = create_study_like("small", study, rubric=reword(), ids=jsonl([{"id": "q12"}]))
    grow_sample(small, 11)
    assert asked(small, labelers).total() == (12 * 6 - 4 * 4) * 3
    assert labels_per_unit(small) == {3: 72}


@pytest.mark.parametrize(
    ("asks", "skill"), [("scores", "Readability"), ("scores", "Factuality"), ("pairs", "Factuality")]
)
def test_growing_over_topped_up_instances_gives_no_fourth_label(labelers, asks, skill):
    options = {"asks": asks, "per_skill": asks == "pairs", "labelers": labelers}
    study = create_study("s", make_dataset("d", 4, ["a", "b", "c"]), **options)
    asked(study, labelers)
    replace(study, "q2", "a", "Changed before.")
    new = create_study_like("new", study, rubric=reword(), ids=jsonl([{"id": "q1"}]))
    everyone = [*cast.make_labelers(3, "late"), *labelers]
    add_labelers(new, everyone)
    top_up(new, skill, 3)
    asked(new, everyone)
    replace(new, "q3", "b", "Changed since.")
    replace(new, "q4", "late", "A late system.")
    update_study(new, ["late"])
    asked(new, everyone)
    grow_sample(new, 3)
    replace(new, "q2", "c", "Changed last.")
    update_study(new)
    asked(new, everyone)
    assert labels_per_unit(new) == {3: 3 * (13 if asks == "scores" else 15)}
    assert not real_sample(new).filter(is_complete=False).exists()


def test_pilots_and_excluded_labelers_stay_behind_and_kept_work_resumes(study, labelers):
    start_pilot(study, 4)
    asked(study, labelers, score=1)
    end_pilot(study)
    asked(study, labelers)
    exclude_rater(membership(study, labelers[0]), "Rushed.")
    new = create_study_like("new", study, rubric=reword())
    assert Counter(Score.objects.filter(rater__study=new).values_list("value", flat=True)) == {4: 32}
    assert claim_next(membership(new, labelers[0])) is None
    held = claim_next(membership(new, labelers[1]))
    save_draft(held, cast.full_scores(payload_of(held)))
    close_panel(new)
    with pytest.raises(Refused):
        label(new, labelers[1]) or cast.submit_scores(held, cast.full_scores(payload_of(held)))
    reopen_panel(new)
    assert asked(new, labelers[1:2]).total() == 8


def test_calibration_goes_on_for_newcomers_alone(study, labelers, owner):
    asked(study, labelers)
    item = study.items.get(instance__key="q1")
    response = item.study_responses.first().response_id
    set_gold(item, {(each.pk, response): GoldAnswer(4) for each in item.criteria.all()}, owner)
    use_as_gold(item, "calibration")
    passed, failed, newcomer = cast.make_labelers(3, "late")
    add_labelers(study, [passed, failed, newcomer])
    label(study, passed, 4), label(study, failed, 1)
    new = create_study_like("new", study, rubric=reword())
    assert [each.item.criteria.filter(gold_scores__isnull=False).count() for each in gold_in_use(new)] == [2]
    assert claim_next(membership(new, failed)) is None
    assert {text[-3:] for text, _ in asked(new, [passed])} == {"q2.", "q3.", "q4."}
    asked(new, labelers)
    assert labels_per_unit(new) == {3: 24}
    assert payload_of(claim_next(membership(new, newcomer)))["practice"]


def test_what_was_shown_under_another_mask_is_scored_again(study, labelers, run_judge):
    replace(study, "q1", ALPHA, f"I am {ALPHA}.")
    update_study(study)
    Panel.objects.update(unmasked_terms=[ALPHA])
    asked(study, labelers)
    run_judge()
    assert Score.objects.counted(create_study_like("same", study)).count() == 96
    Panel.objects.update(unmasked_terms=[])
    new = create_study_like("masked", study)
    assert {text for text, _ in asked(new, labelers)} == {"I am [name].", "Reply 2 to q1."}
    assert estimate(new, JudgeOptions("model")).calls == 1


def test_another_dataset_keeps_the_seal_and_its_choice(study, labelers, run_judge):
    asked(study, labelers)
    sealed = seal_study(study, 50)
    start_judge(study, JudgeOptions("model"))
    with pytest.raises(Refused, match="paid for twice"):
        create_study_like("new", study)
    run_judge()
    choose_judge(study, "model")
    rows = [{"id": f"n{n}", "instruction": f"Question {n}?", "reference": f"Answer {n}."} for n in range(1, 5)]
    import_instances(jsonl(row | {"skills": cast.SKILLS} for row in rows), "renamed")
    answers = [(n, name, k) for n in range(1, 5) for name, k in (("x", 2), ("y", 1), ("z", 1))]
    import_responses(
        [jsonl({"instance": f"n{n}", "system": s, "text": f"Reply {k} to q{n}."} for n, s, k in answers)], "renamed"
    )
    new = create_study_like("new", study, dataset="renamed")
    assert (asked(new, labelers), estimate(new, JudgeOptions("model")).calls) == ({}, 0)
    assert len(exported(export_scores(new, "jsonl"))) == 4 * 3 * 3 * 4
    seal = seal_of(new)
    assert (seal.keys, seal.sealed_at) == ([f"n{key[1:]}" for key in sealed.keys], sealed.sealed_at)
    assert seal.chosen == new.raters.get(name="model")


@pytest.mark.parametrize("asks", ["pairs", "ranking"])
def test_preferences_follow_their_responses_when_systems_are_renamed(labelers, run_judge, standin, asks):
    options = {"asks": asks, "per_skill": True, "pairs_per_instance": 2 if asks == "pairs" else None}
    study = create_study("s", make_dataset("d", 3, ["a", "b", "c"]), labelers=labelers, **options)
    asked(study, labelers)
    run_judge(on=study)
    make_dataset("turned", 3, ["z", "y", "x"])
    new = create_study_like("new", study, dataset="turned", rubric=reword())

    def winners(of):
        rows = Preference.objects.counted(of).exclude(criterion__skill__name="Factuality")
        columns = "rater__name", "criterion__skill__name", "pair__response_a__text", "pair__response_b__text"
        return Counter(
            (
                rater,
                skill,
                frozenset((a, b)),
                {"a": a, "b": b}.get(winner),
                {"a": a, "b": b}.get(first if a < b else second),
            )
            for rater, skill, a, b, winner, first, second in rows.values_list(
                *columns, "winner", "when_a_first", "when_b_first"
            )
        )

    assert winners(new) == winners(study)
    assert {skill for _, skill in asked(new, labelers)} == {"Factuality"}
    standin.requests.clear()
    run_judge(on=new)
    assert {prompt_of(each).count("\n## ") for each in standin.requests} == {1}
    assert len(exported(export_preferences(new, "jsonl"))) == len(exported(export_preferences(study, "jsonl")))
    assert not list(faults(new))
    replace(new, "q1", "x", "Other.")
    third = create_study_like("third", new)
    asked(third, labelers)
    assert (set(labels_per_unit(third)), real_sample(third).filter(is_complete=False).count()) == ({3}, 0)


def test_erasure_reaches_every_copy_and_the_first_study_can_go(transactional_db, study, labelers):
    asked(study, labelers)
    second = create_study_like("second", study)
    third = create_study_like("third", second)
    erase(Person.in_study(membership(second, labelers[0])), withdraw=True)
    assert [labels_per_unit(each) for each in (study, second, third)] == [{2: 24}] * 3
    delete_study(study)
    erase(Person.in_study(membership(third, labelers[1])))
    assert [(each.raters.filter(erased=True).count(), labels_per_unit(each)) for each in (second, third)] == [
        (1, {2: 24})
    ] * 2


def test_an_export_does_not_enter_a_study_with_another_wording(study, labelers):
    label(study, labelers[0])
    rows = exported(export_scores(study, "jsonl"))
    new = create_study("new", study.dataset.name, rubric=reword())
    with pytest.raises(Refused, match="another wording of Factuality"):
        import_scores(jsonl(rows), new)
    assert import_scores(jsonl(row for row in rows if row["skill"] != "Factuality"), new).added == 4
    [note] = [
        each for each in import_scores(jsonl(row | {"text_hash": ""} for row in rows), new).notes if "version" in each
    ]
    assert "does not say under which" in note


def test_only_its_researchers_copy_a_study(study, labelers, owner, outsider, api_of, client_of):
    asked(study, labelers)
    correct(study, "q1", reference="Better.")
    api_of(outsider)("POST studies/", {"name": "new", "like": "study"}, 404)
    api_of(owner)("POST studies/", {"name": "new"}, 400)
    api_of(owner)("POST studies/", {"name": "new", "like": "study", "asks": "pairs"}, 400)
    made = api_of(owner)("POST studies/", {"name": "new", "like": "study"}, 201)
    assert (made["like"], made["drawn"], made["complete"]) == ("study", 4, 3)
    form, address = {"name": "page", "systems": [ALPHA], "rubric": "flask"}, "/studies/-/new/?like=study"
    assert client_of(outsider).post(address, form).status_code == 404
    assert "27 scores were carried" in client_of(owner).post(address, form, follow=True).text
