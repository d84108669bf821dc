import io
import json
import shutil
import subprocess

import pytest
from django.core.management import call_command
from markdown_it import MarkdownIt

from annotation.models import Round
from annotation.studies.creating import create_study
from annotation.verdicts.scores import import_scores
from flaskeval.cards.comparing import RENDERERS, compare_cards
from metadata.lib.errors import Refused
from metadata.models import Instance
from tests import cast


def labeled(name, labelers, **options):
    study = create_study(
        name, cast.make_dataset(f"of {name}", options.pop("instances", 4)), labelers=labelers, **options
    )
    for user in labelers:
        cast.label(study, user, count=2)
    return study


def outcome(*studies):
    found = compare_cards(studies)
    apart = {row.label: row.status for row in found.design if row.status != "same"}
    return [verdict.comparable for verdict in found.verdicts], apart


def test_equal_designs_under_other_names_are_the_same_until_one_thing_changes(labelers, run_judge):
    a, b = (labeled(name, labelers[:2]) for name in "ab")
    assert outcome(a, b) == (["yes"], {})
    run_judge(a, name="j")
    assert outcome(a, b) == (["yes", "no"], {"Judge version": ""})
    run_judge(b, name="j", temperature=0.5)
    assert outcome(a, b) == (["yes", "no"], {"Judge version": "differs"})
    run_judge(b, name="k")
    assert outcome(a, b)[0] == ["yes", "with care"]
    assert "j = k" in compare_cards([a, b]).verdicts[1].reasons[0]
    run_judge(a, name="l", temperature=0.5)
    assert outcome(a, b) == (["yes", "yes"], {})
    Round.objects.filter(study=b).update(guidelines="Be strict.")
    assert outcome(a, b) == (["with care", "yes"], {"Guidelines": "differs"})
    Instance.objects.filter(dataset=b.dataset, key="q1").update(reference="Another.")
    verdicts, apart = outcome(a, b)
    assert (verdicts, apart["Instances"]) == (["no", "no"], "differs")


def test_other_people_other_units_and_imported_scores(labelers, owner):
    a = labeled("a", labelers[:2])
    verdicts, apart = outcome(a, labeled("b", [owner], researchers=[owner]))
    assert (verdicts, apart) == (["with care"], dict.fromkeys(["Panel", "Overlap", "Blinding"], "differs"))
    verdicts, apart = outcome(a, create_study("pairs", a.dataset.name, asks="pairs"))
    assert (verdicts, apart["Unit"], apart["Scale"]) == (["no"], "differs", "differs")
    imported = [create_study(name, a.dataset.name) for name in "cd"]
    for study in imported:
        row = {"instance": "q1", "system": cast.SYSTEMS[0], "skill": "Factuality", "rater": "r", "score": 3}
        import_scores(cast.jsonl([row]), study)
    assert outcome(*imported) == (["with care"], dict.fromkeys(["Panel", "Guidelines", "Blinding"], "not recorded"))
    with pytest.raises(Refused, match="different studies"):
        compare_cards([a, a])


def test_judges_that_rated_other_instances_share_one_sentence(study):
    other = create_study("other", study.dataset.name)
    for each, instance in ((study, "q1"), (other, "q2")):
        row = {"instance": instance, "system": cast.SYSTEMS[0], "skill": "Factuality", "kind": "judge", "score": 3}
        import_scores(cast.jsonl([row | {"rater": name} for name in "jkl"]), each)
    said = [reason for reason in compare_cards([study, other]).verdicts[1].reasons if "did not rate" in reason]
    assert said == ["j, k and l did not rate the same instances in every study."]


def test_only_ones_own_studies_are_offered_or_shown(study, owner, client_of):
    create_study("Étude", study.dataset.name, researchers=[owner])
    create_study("hidden", study.dataset.name)
    client, page = client_of(owner), "/studies/study/card/compare/"
    shown = client.get(page, {"other": "Étude"}).text
    assert "Can their figures be compared?" in shown
    assert 'value="hidden"' not in shown
    for address in (page, f"/api/v1{page}"):
        assert client.get(address, {"other": ["Étude", "hidden"]}).status_code == 404
        assert b"\\begin{longtable}" in client.get(address, {"other": "Étude", "format": "tex"}).getvalue()
    call_command("card", "study", "Étude", "--format", "json", stdout=(printed := io.StringIO()))
    assert json.loads(printed.getvalue()) == client.get(f"/api/v1{page}", {"other": "Étude"}).json()


def test_text_stays_text_in_every_format(study, tmp_path):
    study.dataset.description = "[a | b] <script>x</script>\n*\\input{x} & 25 °C"
    study.dataset.save()
    found = compare_cards([study, create_study("b", study.dataset.name)])
    html = MarkdownIt().enable("table").render(RENDERERS["md"](found))
    assert "[a | b] &lt;script&gt;x&lt;/script&gt;<br>*\\input{x} &amp; 25 °C</td>" in html
    assert "<script>x" not in RENDERERS["html"](found)
    if not shutil.which("pdflatex"):
        pytest.skip("LaTeX is not installed")
    (tmp_path / "cards.tex").write_text(RENDERERS["tex"](found))
    subprocess.run(["pdflatex", "-halt-on-error", "cards.tex"], cwd=tmp_path, check=True, capture_output=True)
