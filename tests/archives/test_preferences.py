import csv
import io
import json

import pytest

from annotation.labeling import work as labeling
from annotation.labeling.claims import claim_next
from annotation.labeling.payload import payload_of
from annotation.panel.members import add_labelers
from annotation.review.gold import GoldAnswer, set_gold
from annotation.verdicts.compared_units import compared_units_of
from annotation.verdicts.preferences import import_preferences
from judging.judges.starting import JudgeOptions, start_judge
from metadata.lib.errors import Refused
from tests import cast
from tests.archives.rich_study import COMPARING_TABLES, exported, imported, report_json, unzipped
from tests.archives.test_archive import with_row
from tests.judging.running import work


@pytest.fixture
def compared(owner, standin):
    cast.make_study("earlier", 2, asks="pairs")  # So that no id is a line number by chance.
    labelers = cast.make_labelers(2, "private-name")
    study = cast.make_study("compared", 4, ["x", "y", "z"], asks="pairs", pairs_per_instance=2, labelers=labelers)
    first, *_ = cast.label(study, labelers[0], count=4, comment="Private comment")
    labeling.revise_scores(first, cast.full_preferences(payload_of(first), lambda *_: 0))
    cast.label(study, labelers[1], count=3, merit=lambda response, _: response["id"])
    held = claim_next(cast.membership(study, labelers[1]))
    labeling.save_draft(held, cast.full_preferences(payload_of(held)))
    row = {"instance": "q1", "rater": "private-voter", "winner": "a", "comment": "Private import"}
    import_preferences(cast.jsonl([row | {"system_a": a, "system_b": b} for a, b in ("xy", "xz", "yz")]), study)
    item = first.sampled.item
    set_gold(item, {compared_units_of(item)[0].ids: GoldAnswer("a", "Private known reason")}, owner)
    work(start_judge(study, JudgeOptions("model")).run_id)
    return study


def test_a_copy_has_the_same_report_and_draft(compared):
    content = exported(compared)
    assert all(unzipped(content)[name] for name in COMPARING_TABLES)
    arrived = imported(content, name="copy", dataset="other")
    assert "preferences 25" in str(arrived)
    assert report_json(arrived.study)["preferences"] == report_json(compared)["preferences"]
    user = compared.raters.get(name="private-name-2").user
    add_labelers(arrived.study, [user])
    held = payload_of(claim_next(cast.membership(arrived.study, user)))
    assert held["draft"]["preferences"] == cast.full_preferences(held)["preferences"]


def test_comparisons_that_no_action_would_make_are_refused(compared):
    content = exported(compared)
    pair = json.loads(unzipped(content)["tables/pairs.jsonl"].splitlines()[0])
    for table, change, told in [
        ("pairs", {"response_a": pair["response_b"], "response_b": pair["response_a"]}, "order of their names"),
        ("preferences", {"when_a_first": "a", "when_b_first": "b", "winner": "a"}, "two orders"),
        ("preferences", {"winner": "x"}, "winner"),
        ("known_preferences", {"pair": 8}, "another instance"),
        ("study", {"asks": "scores"}, "both scores and pairs"),
    ]:
        with pytest.raises(Refused, match=told):
            imported(with_row(content, table, 0, **change), name="copy")


def test_the_public_form_gives_the_figures_and_names_nobody(compared, cli, tmp_path):
    files = unzipped(exported(compared, public=True))
    assert "private" not in "".join(files.values()).lower()
    assert "scores.csv" not in " ".join([*files, files["codebook.md"]])
    calls = list(csv.DictReader(io.StringIO(files["calls.csv"])))
    met = {(call["instance"], call["system"], call["second_system"]) for call in calls}
    assert len(met) == 16
    assert met == {(instance, second, first) for instance, first, second in met}
    (tmp_path / "preferences.csv").write_text(files["preferences.csv"], encoding="utf-8")
    report = json.loads(cli("agreement", tmp_path / "preferences.csv", "--format", "json").stdout)
    assert report["preferences"] == report_json(compared, pseudonyms=True)["preferences"] | {"failed_calls": None}
    assert "comment" not in unzipped(exported(compared, public=True, texts=False))["preferences.csv"]
