"""In a study that compares, two texts meet once and no text meets itself."""

from collections import Counter
from itertools import combinations

import pytest

from annotation.assignments.slots import real_sample
from annotation.labeling.payload import payload_of
from annotation.models import Pair
from annotation.sample.drawing import grow_sample
from annotation.studies.copying import create_study_like
from annotation.studies.creating import create_study
from annotation.studies.updating import update_study
from annotation.verdicts.preferences import export_preferences, import_preferences
from flaskeval.archives.consistency import faults
from flaskeval.cards.building import card_of
from flaskeval.reports.building import report_on_file
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.on_study import report_on_study
from flaskeval.updates.preview import preview_update
from metadata.files import Source
from metadata.importing import import_instances, import_responses
from metadata.lib.errors import Refused
from tests.annotation.studies.test_sharing import load, study_of
from tests.annotation.studies.test_turns import answer
from tests.annotation.studies.test_updating import correct, exported
from tests.archives import rich_study
from tests.cast import jsonl, label


def compare_all(study, labelers):
    """How often each two texts were set against each other. The later text wins."""
    met = Counter()
    for shown in (payload_of(each) for user in labelers for each in label(study, user, count=99)):
        texts = {response["id"]: response["text"] for response in shown["responses"]}
        assert len(set(texts.values())) == len(texts)
        pairs = [(pair["a"], pair["b"]) for pair in shown["pairs"]] if "pairs" in shown else combinations(texts, 2)
        met.update(frozenset(map(texts.get, pair)) for pair in pairs)
    return met


def rows_of(study):
    return exported(export_preferences(study, "jsonl"))


def check_rows(study):
    """Every two systems that were paired have three verdicts, as if all had been asked."""
    expected = Counter()
    for pair in Pair.objects.filter(item__study=study, item__retired=False, retired=False, only_serves=False):
        a, b = pair.response_a, pair.response_b
        winner = "tie" if a.text == b.text else "ab"[a.text < b.text]
        expected[a.instance.key, a.system.name, b.system.name, winner] = 3
    rows = [row for row in rows_of(study) if row["kind"] == "human"]
    assert Counter((row["instance"], row["system_a"], row["system_b"], row["winner"]) for row in rows) == expected
    assert not real_sample(study).filter(is_complete=False).exists()
    assert not list(faults(study))
    return len(expected)


@pytest.mark.parametrize(("asks", "most", "pairs"), [("pairs", None, 30), ("ranking", None, 30), ("pairs", 1, 10)])
def test_no_two_texts_meet_twice_as_a_study_grows(labelers, asks, most, pairs):
    study_of(v1="aabba", v2="abaab", v3="abbca")
    study = create_study("p", "d", asks=asks, pairs_per_instance=most, labelers=labelers, sample=4)
    met = compare_all(study, labelers)
    grow_sample(study, 1)
    for systems in ({"v4": "bbcab"}, {"v1": "xbxd"}):
        load(**systems)
        promised = preview_update(study).verdicts
        update_study(study)
        met += (added := compare_all(study, labelers))
        assert most or "v4" in systems or promised == added.total()
        assert check_rows(study) == pairs
    assert set(met.values()) == {3}
    like = create_study_like("like", study)
    assert (compare_all(like, labelers), check_rows(like)) == ({}, pairs)
    correct(study, "q2", reference="Better.")
    update_study(study)
    assert set(compare_all(study, labelers).values()) <= {3}
    assert check_rows(study) == pairs


def test_ties_and_copies_count_in_win_rates_and_in_no_agreement(labelers, owner, client_of, run_judge):
    study_of(v1="aaab", v2="aabb", v3="abca")
    study = create_study("p", "d", asks="pairs", labelers=labelers, researchers=[owner])
    compare_all(study, labelers)
    load(v1="aaax")
    update_study(study)
    compare_all(study, labelers)
    assert run_judge(on=study).done == 2 * 7
    report = report_on_study(study, Options())
    found = report.figures()["preferences"]
    against = found["human"]["v2"]["against"]["v1"]
    assert [against[each] for each in ("wins", "ties", "losses")] == [3, 6, 3]
    assert found["judges"]["model"]["v2"]["against"]["v1"]["comparisons"] == 4
    assert [found["agreement"]["overall"]["units"], found["counts"]["preferences"]] == [7, 7 * 4]
    assert {found[each]["model"]["overall"]["units"] for each in ("judge_agreement", "position_bias")} == {7}
    assert "Equal responses" in card_of(study).methods

    file = Source("preferences.csv", "".join(export_preferences(study)).encode())
    copy = create_study("copy", "d", asks="pairs")
    assert import_preferences(file, copy).added == 7 * 4
    assert [import_preferences(file, each).added for each in (study, copy)] == [0, 0]
    own = Source("table.csv", "".join(report.table.csv()).encode())
    for other in (report_on_file(file, Options()), report_on_file(own, Options()), report_on_study(copy, Options())):
        assert other.origin.digest == report.origin.digest
        assert other.figures()["preferences"] | {"failed_calls": 0} == found | {"failed_calls": 0}
    narrowed = report_on_study(study, Options(filters={"system": ["v2", "v3"]})).figures()["preferences"]
    assert narrowed["agreement"]["overall"]["units"] == 3
    tie = next(row for row in rows_of(study) if row["scored_as_b"] == row["system_a"])
    with pytest.raises(Refused, match="marked as equal"):
        import_preferences(jsonl([tie | {"winner": "a"}]), copy)

    client, address = client_of(owner), study.get_absolute_url()
    assert "v1 = v2 vs v3" in client.get(address + "scores/?system=v2").text
    parts = client.get(address + "report/systems/").context["page"].parts.values()
    cells = ((shown, cell) for shown in parts for table in shown.part.tables for cell in table.cells())
    ties = next(shown.links(cell) for shown, cell in cells if (cell.figure, cell.scope.system) == ("ties", "v2"))
    assert "Ответ a q1" in client.get(ties).text


def test_ties_count_only_as_far_as_a_new_system_has_been_compared(labelers):
    study_of(v1="aaaa", v2="bbbb")
    study = create_study("p", "d", asks="pairs", labelers=labelers)
    compare_all(study, labelers)
    load(v3="bbbc")
    update_study(study)
    for done, user in enumerate(labelers):
        assert sum(row["winner"] == "tie" for row in rows_of(study)) == 3 * done
        compare_all(study, [user])


def test_an_archive_and_a_public_release_keep_the_copies_and_ties(labelers):
    study_of(v1="aab", v2="aab", v3="abc")
    study = create_study("p", "d", asks="ranking", labelers=labelers)
    load(v1="axb")
    update_study(study)
    compare_all(study, labelers)
    assert check_rows(rich_study.imported(rich_study.exported(study), name="copy", dataset="other").study) == 9
    public = rich_study.unzipped(rich_study.exported(study, public=True))["preferences.csv"]
    reports = report_on_file(Source("public.csv", public.encode()), Options()), report_on_study(study, Options())
    theirs, ours = (report.figures()["preferences"] for report in reports)
    assert (theirs["human"], theirs["agreement"]) == (ours["human"], ours["agreement"])


def test_equal_conversations_tie_on_each_turn(labelers):
    import_instances(jsonl({"id": key, "instruction": "Why?"} for key in "pq"), "d")
    rows = [answer(key, name, 2) for key in "pq" for name in ("xa", "ya" if key == "p" else "yb")]
    import_responses([jsonl(row | {"system": row["system"][0]} for row in rows)], "d")
    study = create_study("p", "d", asks="pairs", unit="turn", labelers=labelers)
    assert sum(len(label(study, user, count=9)) for user in labelers) == 6
    found = Counter((row["instance"], row["turn"], row["scored_as_b"]) for row in rows_of(study))
    assert found == {("p", 1, "x"): 3, ("p", 2, "x"): 3, ("q", 1, ""): 3, ("q", 2, ""): 3}
