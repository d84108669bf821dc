"""Dealing, removing, excluding, the rules, and the researcher's view of it all."""

import csv
from collections import Counter
from itertools import combinations

import pytest

from annotation.labeling.claims import claim_next
from annotation.labeling.progress import progress_of
from annotation.labeling.sheet import sheet
from annotation.labeling.work import flag_instance, skip_assignment, submit_scores
from annotation.models import Assignment, Draw, Rater, Score
from annotation.panel.exclusion import exclude_rater, undo_exclusion
from annotation.panel.hours import export_hours
from annotation.panel.members import add_labelers, limit_to_domains, remove_labeler
from annotation.panel.performance import performances
from annotation.panel.rules import change_rules
from annotation.panel.status import shortfall
from annotation.scores.importing import import_scores
from metadata.support.errors import Conflict, Refused
from tests.cast import SKILLS, SYSTEMS, full_scores, jsonl, label, make_labelers, make_study, seat


def hands():
    return Counter(Assignment.objects.filter(slot__isnull=False).values_list("rater__name", flat=True))


def labels_per_unit(study):
    return Counter(Counter(Score.objects.counted(study).values_list("criterion", "response")).values())


def test_the_papers_panel_is_dealt_sixty_each_with_every_partner(db):
    study = make_study(instances=200, labelers=make_labelers(10))
    change_rules(study, is_dealt=True)
    assert list(hands().values()) == [60] * 10
    tables = [
        sorted(a.rater_id for a in draw.assignments.all()) for draw in Draw.objects.prefetch_related("assignments")
    ]
    meetings = Counter(pair for table in tables for pair in combinations(table, 2))
    assert len(meetings) == 45
    assert 10 <= min(meetings.values()) <= max(meetings.values()) <= 17  # 13⅓ if it were perfectly even


def test_dealt_work_moves_when_people_leave_and_join(db):
    leaver, joiner, *rest = make_labelers(6)
    study = make_study(instances=20, labelers=[leaver, *rest])
    change_rules(study, is_dealt=True)
    label(study, leaver, count=4)
    held = claim_next(seat(study, leaver))
    entries = full_scores(sheet(held))
    remove_labeler(seat(study, leaver))
    assert sorted(hands().values()) == [4, 14, 14, 14, 14]
    with pytest.raises(Conflict):
        submit_scores(held, entries)
    add_labelers(study, [joiner])
    assert sorted(hands().values()) == [4, 11, 11, 11, 11, 12]
    for user in (joiner, *rest):
        label(study, user, count=99)
        assert progress_of(seat(study, user)).state == "finished"
    assert labels_per_unit(study) == {3: 20 * 6}


@pytest.mark.parametrize("is_dealt", [False, True])
def test_a_labeler_gets_only_their_domains(db, is_dealt):
    users = make_labelers(4)
    study = make_study(instances=[{"domains": ["Health", "Math"]}, {}, {}], labelers=users)
    change_rules(study, is_dealt=is_dealt)
    limit_to_domains(seat(study, users[0]), ["Health"])
    assert [done.draw.item.instance.key for done in label(study, users[0], count=9)] == ["q1"]


def test_an_exclusion_is_undone_only_where_the_slot_is_free(db):
    *first, spare = make_labelers(4)
    study = make_study(instances=2, labelers=[*first, spare])
    for user in first:
        label(study, user, count=2)
    with pytest.raises(Refused, match="reason"):
        exclude_rater(seat(study, first[0]), " ")
    exclude_rater(seat(study, first[0]), "Too quick")
    assert (Score.objects.count(), labels_per_unit(study)) == (36, {2: 12})
    assert label(study, spare)
    assert undo_exclusion(seat(study, first[0])) == 1
    assert labels_per_unit(study) == {3: 12}
    assert claim_next(seat(study, spare)) is None


def test_an_excluded_imported_labeler_frees_their_slot(labelers):
    study = make_study(instances=1, labelers=labelers, labelers_per_instance=1)
    rows = [{"instance": "q1", "system": s, "skill": k, "rater": "x", "score": 1} for s in SYSTEMS for k in SKILLS]
    import_scores(jsonl(rows), study)
    exclude_rater(Rater.objects.get(name="x"), "Wrong file")
    assert label(study, labelers[0])
    undo_exclusion(Rater.objects.get(name="x"))
    assert set(Score.objects.counted(study).values_list("value", flat=True)) == {4}


def test_changing_the_number_of_labelers_drops_no_counted_work(study, labelers):
    for user in labelers[:2]:
        label(study, user)
    with pytest.raises(Refused, match="Keep at least 2"):
        change_rules(study, labelers_per_instance=1)
    change_rules(study, labelers_per_instance=2)
    assert Draw.objects.filter(is_settled=True).count() == 1
    change_rules(study, labelers_per_instance=3)
    assert not Draw.objects.filter(is_settled=True).exists()


def test_the_researcher_is_told_when_the_panel_cannot_finish(owner, labelers, client_of):
    study = make_study(labelers=labelers[:2], researchers=[owner])
    assert "cannot finish" in client_of(owner).get("/studies/study/panel/").text
    add_labelers(study, labelers)
    assert shortfall(study) is None
    skip_assignment(claim_next(seat(study, labelers[0])), {"reason": "I cannot judge this"})
    assert shortfall(study).instances == 1
    change_rules(study, cap=2)
    assert "cap of 2" in shortfall(study).cause


def test_each_labelers_figures_and_hours(study, labelers):
    for seconds in (600, 1200):
        label(study, labelers[0], 5, seconds=seconds)
    label(study, labelers[1], 3)
    label(study, labelers[2], lambda _, skill: "N/A" if skill["name"] == "Readability" else 3)
    skip_assignment(claim_next(seat(study, labelers[0])), {"reason": "No", "seconds": 1800})
    first, _, third = performances(study).values()
    assert (len(first.items), first.median_time, first.distance, first.skips) == (2, "15:00", 2, 1)
    assert (third.na_rate.part, third.na_rate.whole, third.lean) == (2, 6, -1)
    rows = list(csv.DictReader(export_hours(study)))
    assert [(row["hours"], row["untimed"]) for row in rows] == [("1", "0"), ("0", "1"), ("0", "1")]


def test_the_pages_run_a_panel(study, owner, outsider, labelers, client_of):
    client, panel = client_of(owner), "/studies/study/panel/"
    [done, *_] = label(study, labelers[0], count=4) + label(study, labelers[1], count=4)
    flag_instance(done, {"reason": "<wrong> reference"})
    assert "&lt;wrong&gt; reference" in client.get(panel).text
    client.post(f"{panel}flags/{done.pk}/")
    assert ["wrong" in client.get(f"{panel}flags/?show={shown}").text for shown in ("open", "handled")] == [False, True]

    for move, state in (("pause", "paused"), ("close", "closed"), ("launch", "closed"), ("reopen", "open")):
        assert client.post(f"{panel}state/", {"move": move}, follow=True).context["panel"].state == state
    form = client.get(f"{panel}rules/").context["form"]
    client.post(f"{panel}rules/", form.initial | {"cap": 7, "background_questions": "Field?\n\nYears?"})
    study.panel.refresh_from_db()
    assert (study.panel.cap, study.panel.background_questions) == (7, ["Field?", "Years?"])

    page = client.post(f"{panel}labelers/{done.rater_id}/", {"action": "exclude", "reason": "Too quick"}, follow=True)
    assert "Too quick" in page.text
    assert "Too quick" in str(client.get("/api/v1/studies/study/report/").json()["notes"])
    assert client_of(outsider).get(panel).status_code == 404
    client.post(f"{panel}researchers/", {"add": "outsider"})
    assert client_of(outsider).get(panel).status_code == 200
