"""A judge or jury that goes to another study or installation, with what it learned from and its record."""

import json
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.models import Panel
from annotation.studies.copying import create_study_like
from annotation.studies.creating import create_study
from annotation.verdicts.scores import export_scores, import_scores
from flaskeval.juries.fitting import fit_jury
from flaskeval.privacy.deleting import delete_study
from flaskeval.reports.building import report_on_file
from flaskeval.reports.data.inputs import Options
from flaskeval.reports.on_study import report_on_study
from flaskeval.reports.sections.audits import AUDITS
from flaskeval.reports.sections.correlations import CORRELATIONS
from flaskeval.versions.file import export_judge, names_hidden, read_judge
from flaskeval.versions.frozen import frozen_from
from flaskeval.versions.records import audit_of, draw_audit, records_of
from flaskeval.versions.using import runs_of, use_judge
from judging.judges.lineage import ancestors_of, record_alignment, version_of
from judging.judges.protocols import Protocol
from judging.judges.starting import JudgeOptions
from metadata.files import Source
from metadata.lib.errors import Refused
from tests import cast
from tests.judging.running import KEY, work
from tests.judging.standin import prompt_of, score_for


def study_of(name, prompts, **options):
    """The same id stands for another prompt in each study."""
    return cast.make_study(name, [{"instruction": f"Frage {n}, größer?"} for n in prompts], **options)


def label(study, count=None, follows=True):
    """Two labelers who are near the stand-in's scores, or who take no notice of them."""
    rng, rows = random.Random(0), []
    for response in study.dataset.instances.order_by("position")[:count].values_list("key", flat=True):
        for system, text in study.systems.filter(responses__instance__key=response).values_list(
            "name", "responses__text"
        ):
            for skill in cast.SKILLS:
                near = score_for(text, skill) if follows else rng.randint(1, 5)
                place = {"instance": response, "system": system, "skill": skill}
                rows += [place | {"rater": who, "score": min(5, near + rng.randint(0, 1))} for who in ("Zoë", "Imre")]
    import_scores(cast.jsonl(rows), study)


def used(study, frozen, **options):
    rater = use_judge(study, frozen, JudgeOptions("", **options))
    for run in runs_of(rater):
        work(run.pk)
    return study.raters.get(pk=rater.pk)


def exported(study):
    return Source("scores.csv", "".join(export_scores(study)).encode())


def compared(report, name):
    return report[CORRELATIONS][name].correlation.overall.instances, report[AUDITS].left_out.get(name)


def test_what_a_judge_learned_from_counts_nowhere(run_judge):
    home, other = study_of("home", range(8)), study_of("other", [20, 21, 22, 23, 0, 1])
    label(home), label(other)
    run_judge(home), run_judge(home, name="tuned", temperature=0.5)
    tuned = home.raters.get(name="tuned")
    record_alignment(tuned, home.raters.get(name="model"), home.dataset.instances.filter(key__in=["q1", "q2", "q3"]))
    imported = create_study("imported", home.dataset.name)
    import_scores(exported(home), imported)

    for study in (home, imported, create_study_like("like", home)):
        report = report_on_study(study, Options())
        assert (compared(report, "tuned"), compared(report, "model")) == ((5, 3), (8, None))
    from_file = report_on_file(exported(home), Options())
    assert compared(from_file, "tuned") == (5, 3)
    assert any("tuned learned from 3 labeled instances" in note for note in from_file.notes)
    assert from_file.origin.digest == report_on_study(home, Options()).origin.digest

    there = used(other, frozen_from(tuned))
    assert compared(report_on_study(other, Options()), "tuned") == (4, 2)
    assert [each["relation"] for each in ancestors_of(there)] == ["same version as", "aligned from"]
    assert [(each.study, each.instances) for each in records_of(there, [other])[0]] == [("home", 5), ("other", 4)]


def test_a_file_carries_the_prompt_and_names_nobody(run_judge, standin):
    home, other = study_of("home", range(4), systems=["vicuna-13b", "bard"]), study_of("other", [10, 11, 12, 13, 14])
    label(home)
    Panel.objects.filter(study=home).update(guidelines="Streng sein, as Zoë is with vicuna-13b.")
    run_judge(home, name="model", protocol=Protocol(guidelines=True, examples=2), repeats=2)
    judge = home.raters.get(name="model")
    data = export_judge(judge)
    assert not [word for word in ("Zoë", "Imre", "vicuna", "bard", KEY, "127.0.0.1") if word in data.decode()]
    assert names_hidden(judge) == ["Zoë", "vicuna-13b"]

    standin.requests.clear()
    there = used(other, read_judge(Source("judge.json", data)))
    assert version_of(there) == version_of(judge)
    assert len(standin.requests) == 5 * 2 * 2  # Its examples' ids are other instances' here.
    assert all(words in prompt_of(standin.requests[0]) for words in ("Streng sein", "People gave example 2"))
    used(other, read_judge(Source("judge.json", data)))
    assert len(standin.requests) == 20

    edited = json.loads(data.replace(b"Streng", b"Milde"))
    with pytest.raises(Refused, match="changed after its export"):
        read_judge(cast.jsonl([edited]))
    del edited["checksum"]
    new = read_judge(cast.jsonl([edited]))
    assert new.definition.version != version_of(judge)
    assert not new.definition.records
    with pytest.raises(Refused, match="already names another judge"):
        used(other, new)
    for skill, message in (({"lowest": 0}, "scale of 0 to 4, not 1 to 5"), ({"question": "?"}, "in other words")):
        edited["rubric"]["skills"][cast.SKILLS[0]] |= {"lowest": 1} | skill
        with pytest.raises(Refused, match=message):
            used(other, read_judge(cast.jsonl([edited])), name="new")
    for changes, message in (({"repeats": 0}, "judge.repeats"), ({"guidelines": "\0"}, "cannot be stored")):
        with pytest.raises(Refused, match=message):
            read_judge(cast.jsonl([edited | {"judge": edited["judge"] | changes}]))


def test_a_jury_brings_its_judges_and_scores_when_they_finish(run_judge, django_capture_on_commit_callbacks):
    home, other = study_of("home", range(12)), study_of("other", [0, 1, *range(20, 26)])
    label(home), label(other)
    run_judge(home, "one"), run_judge(home, "two")
    jury = fit_jury(home).jury.rater
    assert compared(report_on_study(home, Options()), "jury") == (12, None)

    fewer = cast.make_dataset("fewer", [{"instruction": "Frage 0, größer?"}])
    copy = create_study_like("like", home, dataset=fewer).raters.get(name="jury")
    assert frozen_from(copy).definition.learned_from == frozen_from(jury).definition.learned_from

    run_judge(other, "one", name="found"), run_judge(other, "three", name="two")
    with django_capture_on_commit_callbacks(execute=True):
        there = used(other, read_judge(Source("jury.json", export_judge(jury))))
        assert not there.scores.exists()
    assert there.jury.members == ["found", f"two ({version_of(home.raters.get(name='two'))})"]
    assert version_of(there) == version_of(jury)
    fit = jury.jury.fit
    for score in there.scores.select_related("response", "criterion__skill"):
        skill = score.criterion.skill.name
        expected = fit["offsets"][skill] + sum(fit["weights"].values()) * score_for(score.response.text, skill)
        assert score.value == pytest.approx(min(max(expected, 1), 5), abs=1e-3)
    assert compared(report_on_study(other, Options()), "jury") == (6, 2)


def test_a_jury_names_all_the_imported_judges_that_it_lacks(db):
    home, other = study_of("home", range(12)), study_of("other", range(20, 22))
    label(home)
    rows = home.raters.get(name="Zoë").scores.values_list(
        "response__instance__key", "response__system__name", "criterion__skill__name", "value"
    )
    given = [dict(zip(("instance", "system", "skill", "score"), row, strict=True)) for row in rows]
    import_scores(cast.jsonl([row | {"rater": name, "kind": "judge"} for row in given for name in "ab"]), home)
    with pytest.raises(Refused, match="needs the scores of 'a', 'b', which were imported"):
        used(other, frozen_from(fit_jury(home).jury.rater))


@pytest.mark.slow
@pytest.mark.parametrize(("follows", "verdict"), [(True, "holds"), (False, "does not hold")])
def test_an_audit_draws_new_instances_and_reaches_a_verdict(run_judge, labelers, follows, verdict):
    home, other = study_of("home", range(-28, 12)), study_of("other", range(10, 72), labelers=labelers, sample=2)
    label(home), run_judge(home)
    there = used(other, frozen_from(home.raters.get(name="model")))
    assert (audit_of(there).verdict, audit_of(there).more) == ("too few", 30)
    draw_audit(there)
    drawn = {each.item.instance.key for round_ in other.rounds.all() for each in round_.sampled_items.all()}
    assert len(drawn - {"q1", "q2"}) == 30
    with pytest.raises(Refused, match="already has 30 new instances"):
        draw_audit(there)

    label(other, follows=follows)
    report = report_on_study(other, Options()).only(AUDITS)
    found = report.figures()["judges"]["model"]["audit"]
    assert (found["verdict"], found["instances"]) == (verdict, 60)
    assert f"record of model {verdict} on 60 new labeled instances" in report.contents()[0].summary[0]


def test_a_judges_page_reads_only_the_newest_of_its_version(run_judge, owner, client_of, monkeypatch):
    monkeypatch.setattr("flaskeval.versions.records.MOST_OTHERS", 1)
    home = study_of("home", range(2), researchers=[owner])
    label(home), run_judge(home), run_judge(home, name="older")
    address = f"/studies/home/judges/{home.raters.get(name='model').pk}/"
    assert "more places" not in client_of(owner).get(address).text
    run_judge(home, name="newer")
    page = client_of(owner).get(address).text
    assert [words in page for words in ("home, as older", "home, as newer", "more places")] == [False, True, True]


def test_an_approximate_interval_stays_marked_when_its_study_is_gone(run_judge, owner, client_of, monkeypatch):
    monkeypatch.setattr("flaskeval.statistics.arrays.MOST_LEVELS", 3)
    home, other = study_of("home", range(12)), study_of("other", [12], researchers=[owner])
    label(home), run_judge(home)
    there = used(other, read_judge(Source("judge.json", export_judge(home.raters.get(name="model")))))
    delete_study(home)
    assert "≈[" in client_of(owner).get(f"/studies/other/judges/{there.pk}/").text


def test_a_study_is_named_only_to_its_researchers(run_judge, owner, outsider, client_of):
    home = study_of("private-home", range(6), researchers=[owner])
    other = study_of("other", range(10, 13), researchers=[owner, outsider])
    label(home), label(other), run_judge(home)
    there = used(other, frozen_from(home.raters.get(name="model")))
    api = "/api/v1/studies/other/judges/{}/?judge=model"
    for address in (f"/studies/other/judges/{there.pk}/", api.format("version"), api.format("export")):
        assert b"private-home" in client_of(owner).get(address).getvalue()
        shown = client_of(outsider).get(address).getvalue()
        assert (b"private-home" in shown, shown.count(b"another study") >= 2) == (False, True)
    assert [each.instances for each in read_judge(Source("judge.json", shown)).definition.records] == [6, 3]
    report = report_on_study(other, Options()).only(AUDITS)
    assert "private-home" not in f"{report.figures()['judges']}{report.contents()[0].summary}"


def test_only_a_studys_researchers_may_take_its_judge(study, run_judge, owner, outsider, api_of, client_of):
    run_judge(model="org/model")
    theirs = cast.make_study("theirs", researchers=[outsider, owner])
    asked = {"use": "study/org/model"}
    for route in ("use/", "use/dry-run/"):
        api_of(outsider)(f"POST studies/theirs/judges/{route}", asked, 404)
    assert not theirs.raters.exists()
    assert api_of(owner)("POST studies/theirs/judges/use/dry-run/", asked)["calls"] == 8

    data = b"".join(client_of(owner).get("/api/v1/studies/study/judges/export/?judge=org/model").streaming_content)
    sent = client_of(outsider).post("/api/v1/studies/theirs/judges/use/", {"file": SimpleUploadedFile("j.json", data)})
    assert sent.json()["runs"][0]["total"] == 8
    found = api_of(outsider)("GET studies/theirs/judges/version/?judge=org/model")
    assert found["version"] == found["ancestors"][0]["version"] == version_of(study.raters.get(name="org/model"))
