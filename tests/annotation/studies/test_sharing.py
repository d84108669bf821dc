"""Equal responses to an instance are scored once, and the score serves each system."""

import json
import zlib
from collections import Counter, defaultdict
from statistics import fmean

import krippendorff
import numpy as np
import pytest
from scipy.stats import spearmanr

from annotation.assignments.slots import real_sample
from annotation.labeling.payload import feedback, payload_of
from annotation.labeling.work import revise_scores
from annotation.models import Score
from annotation.reuse.keys import wording_key
from annotation.review.gold import GoldAnswer, export_gold, set_gold, use_as_gold
from annotation.sample.quarantine import quarantine_instance
from annotation.studies.creating import create_study
from annotation.studies.updating import update_study
from annotation.verdicts.filters import find_units
from annotation.verdicts.scored_units import scored_units, scored_units_of
from annotation.verdicts.scores import export_scores, import_scores
from flaskeval.archives.consistency import faults
from flaskeval.reports.building import report_on_file
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.data.study.departures import departures
from flaskeval.reports.data.study.scores import kept_rows
from flaskeval.reports.on_study import report_on_study
from flaskeval.updates.preview import preview_update
from metadata.files import Source
from metadata.importing import import_instances, import_responses
from metadata.lib.errors import Refused
from metadata.models import Response
from tests.annotation.studies.test_updating import correct, exported, replace
from tests.cast import full_scores, jsonl, label

KEYS = [f"q{n}" for n in range(1, 9)]


def load(**systems):
    """Each system has a letter for each instance, which is its response."""
    rows = [
        {"instance": key, "system": system, "text": f"Ответ {letter} {key}"}
        for system, letters in systems.items()
        for key, letter in zip(KEYS, letters, strict=False)
    ]
    import_responses([jsonl(rows)], "d", replace=True)


def study_of(labelers=(), **systems):
    keys = KEYS[: max(map(len, systems.values()))]
    import_instances(jsonl({"id": k, "instruction": f"Question {k[1:]}?", "skills": ["Factuality"]} for k in keys), "d")
    load(**systems)
    return create_study("s", "d", labelers=labelers)


def label_all(study, labelers):
    """How often each text was shown."""
    shown = Counter()
    for user in labelers:

        def score(response, _, user=user):
            return 1 + zlib.crc32(response["text"].encode()) % 4 + zlib.crc32(f"{user}{response['text']}".encode()) % 2

        for done in label(study, user, score, count=99, seconds=10):
            shown.update(response["text"] for response in payload_of(done)["responses"])
    return shown


def rows_of(study):
    return exported(export_scores(study, "jsonl"))


def figures(report):
    return {name: found for name, found in report.figures().items() if name != "costs"}


def scores_by_system(study):
    return {(row["system"], row["rater"]): (row["score"], row["scored_as"]) for row in rows_of(study)}


def test_no_text_is_labeled_or_judged_twice_as_systems_come_and_responses_are_replaced(labelers, standin):
    study = study_of(labelers, v1="aaaa", v2="aabb")
    shown = label_all(study, labelers)
    assert len(shown) == 6
    load(v3="abbc")
    load(v1="x", v2="aaa")
    preview = preview_update(study)
    update_study(study)
    added = label_all(study, labelers)
    assert set(added) == {"Ответ x q1", "Ответ b q2", "Ответ c q4"}
    assert preview.verdicts == added.total() == 9
    load(v1="a", v2="aab")  # Texts that were retired come back with their scores.
    assert preview_update(study).verdicts == 0
    update_study(study)
    assert not label_all(study, labelers)
    assert set((shown + added).values()) == {3}
    assert Counter((row["instance"], row["system"]) for row in rows_of(study)) == {
        (key, system): 3 for key in KEYS[:4] for system in ("v1", "v2", "v3")
    }
    correct(study, "q1", reference="Better.")
    correct(study, "q2", reference="Better.")
    assert preview_update(study).verdicts == 9
    update_study(study)
    assert label_all(study, labelers) == {"Ответ a q1": 3, "Ответ a q2": 3, "Ответ b q2": 3}
    assert all(each.is_complete for each in real_sample(study))
    assert len(rows_of(study)) == 36


def test_a_replaced_response_is_still_labeled_and_judged_for_the_system_that_shares_it(study, labelers, run_judge):
    replace(study, "q1", "twin", "Reply 1 to q1.")
    update_study(study)
    replace(study, "q1", "secret-alpha", "New.")
    update_study(study)
    assert label_all(study, labelers)["Reply 1 to q1."] == 3
    assert run_judge().done == 9
    assert Counter(row["system"] for row in rows_of(study) if row["instance"] == "q1") == dict.fromkeys(
        ("twin", "secret-alpha", "secret-beta"), 12
    )
    assert import_scores(jsonl(rows_of(study)), study).added == 0


def test_a_shared_score_is_one_observation_in_the_study_its_export_and_a_copy(labelers):
    study = study_of(labelers, v1="aaaaaaaa", v2="aaaabbbb", v3="acacbcbc")
    label_all(study, labelers)
    report_on_study(study, Options())
    load(v1="x")
    update_study(study)
    label_all(study, labelers)
    scored = {(row["instance"], row["system"]) for row in rows_of(study) if not row["scored_as"]}
    judged = {unit: 1 + zlib.crc32(repr(unit).encode()) % 5 for unit in sorted(scored)}
    judge = {"skill": "Factuality", "rater": "j", "kind": "judge"}
    import_scores(jsonl({"instance": k, "system": s, "score": v} | judge for (k, s), v in judged.items()), study)

    rows, once, by_system = rows_of(study), defaultdict(list), defaultdict(list)
    for row in (row for row in rows if row["kind"] == "human"):
        by_system[row["system"]].append(row["score"])
        if not row["scored_as"]:
            once[row["instance"], row["system"]].append(row["score"])
    assert (len(rows), len(once), Score.objects.counted(study).count()) == (24 * 4, 17, 17 * 4)
    report = report_on_study(study, Options())
    found = report.figures()
    alpha = krippendorff.alpha(np.transpose(list(once.values())), level_of_measurement="ordinal")
    assert found["agreement"]["overall"]["alpha_ordinal"]["value"] == pytest.approx(alpha)
    assert [each["units"] for each in found["agreement"]["by_system"].values()] == [8, 8, 8]
    rho = spearmanr([round(fmean(each), 9) for each in once.values()], [judged[unit] for unit in once])[0]
    assert found["judges"]["j"]["overall"]["spearman"]["value"] == pytest.approx(rho)
    assert found["judges"]["j"]["ceiling"]["overall"]["units"] == 17
    assert found["costs"]["labelers"]["scores"] == 17 * 3
    for system, scores in by_system.items():
        assert found["systems"][system]["human"]["overall"]["value"] == pytest.approx(fmean(scores))
    assert any("scored once: " in each for each in departures(study, Options()))
    assert sum("score once" in each for each in report.notes) == 1

    kept_rows.cache_clear()
    assert report_on_study(study, Options()).figures() == found
    file = Source("scores.csv", "".join(export_scores(study)).encode())
    copy = create_study("copy", "d")
    import_scores(file, copy)
    for other in (report_on_file(file, Options()), report_on_study(copy, Options())):
        assert other.origin.digest == report.origin.digest
        assert all(figures(other)[name] == found[name] for name in ("agreement", "systems"))
    assert import_scores(file, copy).added == 0
    [unit] = scored_units(study, find_units(study, {"system": ["v3"], "instance": ["q3"]}))
    assert (unit.title, len(unit.verdicts)) == ("v1 = v2 = v3", 4)


def test_imported_scores_of_equal_responses_stay_apart_and_serve_only_those_without_their_own(db):
    study = study_of(v1="a", v2="a", v3="a")
    given = [("v2", "ann", 2), ("v1", "ann", 5), ("v3", "bob", 3)]
    rows = [{"instance": "q1", "system": system, "rater": rater, "score": score} for system, rater, score in given]
    imported = import_scores(jsonl(rows), study)
    assert (imported.added, "The file has no row for 3 of those" in imported.notes[-1]) == (3, True)
    assert not any("no row" in note for note in import_scores(jsonl(rows_of(study)), study).notes)
    bobs = {("v1", "bob"): (3, "v3"), ("v2", "bob"): (3, "v3"), ("v3", "bob"): (3, "")}
    assert scores_by_system(study) == {("v1", "ann"): (5, ""), ("v2", "ann"): (2, ""), ("v3", "ann"): (2, "v2")} | bobs
    with pytest.raises(Refused, match="marked as one score with line 1, but is 5, not 2"):
        import_scores(jsonl([rows[0], rows[1] | {"scored_as": "v2"}]), study)
    load(v4="b")
    update_study(study)
    with pytest.raises(Refused, match="'v4' shares no scores with 'v2'"):
        import_scores(jsonl([rows[0] | {"system": "v4", "scored_as": "v2"}]), study)


def test_the_instance_that_replaces_a_quarantined_one_is_not_labeled_again_for_an_equal_late_system(labelers):
    study_of(v1="aaaa")
    study = create_study("half", "d", labelers=labelers, sample=2)
    label_all(study, labelers)
    load(v2="aaaa")
    update_study(study)
    quarantine_instance(real_sample(study).first().item.instance, "Unclear.")
    assert [len(done.response_ids) for done in label(study, labelers[0], count=9)] == [1]
    assert Counter(row["system"] for row in rows_of(study)) == {"v1": 4, "v2": 4}


def test_a_revision_and_a_gold_score_hold_for_every_system_that_shares(labelers, owner):
    study_of(v1="aa", v2="aa")
    study = create_study("half", "d", labelers=labelers, sample=1)
    [done] = label(study, labelers[0], 4)
    revise_scores(done, full_scores(payload_of(done), 2))
    assert scores_by_system(study) == {("v1", "labeler-1"): (2, ""), ("v2", "labeler-1"): (2, "v1")}
    item = study.items.exclude(pk=done.sampled.item_id).get()
    [unit] = scored_units_of(item)
    set_gold(item, {unit.ids: GoldAnswer(5)}, owner)
    use_as_gold(item, "calibration")
    [practice] = label(study, labelers[1], 5)
    assert (unit.title, [(row["response"], row["known"]) for row in feedback(practice)]) == ("v1 = v2", [(1, 5)])


def test_a_gold_score_on_a_replaced_response_is_exported_for_the_system_that_still_has_it(owner):
    study = study_of(v1="a", v2="a")
    [unit] = scored_units_of(item := study.items.get())
    set_gold(item, {unit.ids: GoldAnswer(5)}, owner)
    load(v1="x")
    update_study(study)
    assert [row["system"] for row in exported(export_gold(study, "jsonl"))] == ["v2"]


@pytest.mark.parametrize(
    "other",
    [{"context": '["A passage."]'}, {"messages": json.dumps([{"role": "assistant", "content": c} for c in "xy"])}],
)
def test_an_archive_may_not_link_responses_that_differ_beyond_their_text(db, other):
    study = study_of(v1="a", v2="a")
    assert not list(faults(study))
    Response.objects.filter(system__name="v2").update(**other)
    assert list(faults(study)) == ["A response takes the scores of one that is not its equal."]


def test_work_is_reused_only_for_the_same_wording(study):
    first, second = study.items.first().criteria.all()[:2]
    keys = [wording_key(first), wording_key(second)]
    first.skill.question += " Really?"
    assert len({*keys, wording_key(first)}) == 3
