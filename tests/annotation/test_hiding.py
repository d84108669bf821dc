"""Large new studies, imports, deletions and erasures happen wholly or not at all, while other writers go on."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from django.core.management import call_command
from django.db import OperationalError, connection

from annotation import hiding
from annotation.access import get_study
from annotation.labeling.payload import payload_of
from annotation.labeling.work import revise_scores
from annotation.models import Panel, Score, Study, StudyResponse
from annotation.sample.quarantine import quarantine_instance
from annotation.studies.copying import create_study_like
from annotation.studies.creating import create_study
from annotation.studies.updating import update_study
from annotation.verdicts.scores import import_scores
from flaskeval.archives.exporting import fingerprints
from flaskeval.ops.backups.making import make_backup
from flaskeval.privacy import deleting, erasing
from flaskeval.privacy.erasing import erase
from flaskeval.privacy.person import Person
from judging.models import Call, Seal
from judging.runs.control import cancel_run
from metadata.datasets.correcting import correct_instance
from metadata.importing import import_responses
from metadata.jobs.models import CANCEL, Job
from metadata.lib.errors import Conflict, Refused
from metadata.lib.events import Event
from metadata.models import Dataset, Instance, Rubric
from metadata.rubrics.versions import known_skills
from tests import cast
from tests.archives.rich_study import exported, imported, report_json
from tests.ops.backups.stores import every_table, run
from tests.threads import at_once

pytestmark = [pytest.mark.sqlite, pytest.mark.django_db(transaction=True)]


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def all_is_large(monkeypatch):
    monkeypatch.setattr("annotation.studies.making.LARGE", 1)
    monkeypatch.setattr("annotation.verdicts.importing.LARGE", 1)
    monkeypatch.setattr("flaskeval.privacy.deletion.LARGE", 1)
    monkeypatch.setattr("annotation.hiding.ROWS_AT_ONCE", 20)
    monkeypatch.setattr("metadata.lib.hiding.PAUSE_SECONDS", 0)


@contextmanager
def before(statement, act, after=None):
    """`act` is called, or raised, ahead of the first statement that begins so, once one has begun as `after` says."""
    waiting = [statement] if after is None else [after, statement]

    def watch(execute, sql, *rest):
        if waiting and sql.startswith(waiting[0]):
            del waiting[0]
            if not waiting:
                if isinstance(act, BaseException):
                    raise act
                act()
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        yield
    assert not waiting


def once_stored(model, act):
    return before("", act, after=f'INSERT INTO "{model._meta.db_table}"')


@contextmanager
def killed_before(statement):
    with pytest.raises(Killed), before(statement, Killed()):
        yield
    assert hiding.is_anything_hidden()


def at_rest(study):
    cancel_run(study.runs.get(state="running").pk, "")
    Call.objects.filter(state=Call.State.IN_FLIGHT).update(state=Call.State.CANCELLED)
    Panel.objects.update(state="paused")


def rows():
    return every_table(without=[Job])


@pytest.fixture
def seen(admin, client_of, api_of):
    """What the admin and a labeler are shown outside any one study."""
    client, call = client_of(admin), api_of(admin)

    def look(labeler, dataset="data"):
        pages = ["/", "/datasets/", f"/datasets/{dataset}/", "/activity/", f"/accounts/people/{labeler.pk}/"]
        answers = [client.get(page) for page in pages] + [client_of(labeler).get("/")]
        assert [answer.status_code for answer in answers] == [200] * len(answers)
        shown = "".join(answer.text for answer in answers) + str([call("GET studies/"), call("GET runs/")])
        return shown + run("runs", "list")

    return look


@pytest.mark.slow
def test_a_large_study_is_made_and_deleted_unseen_and_a_crash_leaves_nothing(rich, seen, monkeypatch, tmp_path):
    at_rest(rich)
    labeler = rich.raters.get(name="private-name-1").user
    with monkeypatch.context() as small:
        small.setattr("annotation.studies.making.LARGE", 10**6)
        small_copy = create_study_like("at once", rich, subquestions=False)
    seen(labeler)
    stored = rows()

    with killed_before('INSERT INTO "annotation_assignment"'):
        create_study_like("copie é", rich, subquestions=False)
    assert "being made" not in seen(labeler)
    assert make_backup(tmp_path / "backup").rows["annotation_study"] == Study.objects.count() == 3
    kept = {"django_session", "accounts_apitoken", "accounts_user"}  # Looking changes these.
    assert {table for table, now in rows().items() if now != stored[table]} <= kept

    copy = create_study_like("copie é", rich, subquestions=False)
    assert Score.objects.counted(copy).count() == Score.objects.counted(small_copy).count() > 0
    assert report_json(copy)["agreement"] == report_json(small_copy)["agreement"]
    assert Event.objects.filter(study_pk=copy.pk).latest("pk").study_name == "copie é"

    original = fingerprints(get_study("at once"))
    with killed_before('DELETE FROM "annotation_criterion"'):
        deleting.delete_study(rich)
    assert "being made" not in seen(labeler)
    create_study("rich", "data")
    assert not hiding.is_anything_hidden()
    assert fingerprints(get_study("at once")) == original
    connection.check_constraints()


@pytest.mark.slow
def test_a_judge_is_gone_from_the_moment_that_it_is_hidden(rich):
    at_rest(rich)
    Seal.objects.all().delete()
    judge = rich.alignments.get().parent.rater
    quarantine_instance(judge.scores.first().response.instance, "Broken")
    with killed_before('DELETE FROM "judging_transcript"'):
        deleting.delete_rater(judge)
    assert Score.objects.filter(rater=judge).exists()
    hidden = fingerprints(get_study("rich")), report_json(rich)["notes"]
    call_command("erase", "--traces")
    assert not Score.objects.filter(rater=judge).exists()
    assert (fingerprints(get_study("rich")), report_json(rich)["notes"]) == hidden
    assert get_study("rich").judges_deleted == 1


def test_a_datasets_name_is_free_at_once(labelers, seen):
    dataset = Dataset.objects.get(name=cast.make_dataset())
    with killed_before('DELETE FROM "metadata_response"'):
        deleting.delete_dataset(dataset)
    cast.make_dataset(instances=1)
    assert "being made" not in seen(labelers[0])
    hiding.sweep()
    assert len(rows()["metadata_response"]) == 2


def test_labelers_go_on_while_their_study_is_copied(study, labelers):
    """They have a connection of their own, which would wait in vain if the copy held the lock."""
    [first] = cast.label(study, labelers[0], 2)

    def work():
        revise_scores(first, cast.full_scores(payload_of(first), 5))
        cast.label(study, labelers[1], 3)

    with before('INSERT INTO "annotation_score"', lambda: at_once(work)):
        copy = create_study_like("copy", study)
    assert list(Score.objects.counted(copy).values_list("value", "history")) == [(2, None)] * 6
    assert Score.objects.counted(study).count() == 12


def test_a_change_meanwhile_or_a_full_disk_leaves_no_study(study):
    instance = study.dataset.instances.first()
    quarantine = lambda: at_once(lambda: quarantine_instance(instance, "Broken"))  # noqa: E731
    with pytest.raises(Conflict, match="changed meanwhile"), before('INSERT INTO "annotation_round"', quarantine):
        create_study("new", "study-data")
    stored, full = rows(), OperationalError("database or disk is full")
    with pytest.raises(OperationalError), before('INSERT INTO "annotation_round"', full):
        create_study("new", "study-data")
    assert rows() == stored
    assert Study._base_manager.count() == 1


def test_an_erasure_reaches_a_copy_that_was_left_half_made(study, labelers):
    cast.label(study, labelers[0], comment="Private words")
    with killed_before('INSERT INTO "annotation_assignment"'):
        create_study_like("copy", study)
    erase(Person.with_account(labelers[0]))
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as file:
        assert b"labeler-1" not in file.serialize()


def test_as_jobs_they_can_be_cancelled_and_give_their_result(study, owner, client_of, api_of, as_jobs):
    client, call = client_of(owner), api_of(owner)
    form = {"name": "copy", "systems": cast.SYSTEMS, "rubric": "flask"}
    assert client.post("/studies/-/new/?like=study", form).url == Job.objects.get().get_absolute_url()
    with before('INSERT INTO "annotation_criterion"', lambda: Job.objects.get().mark(CANCEL)):
        assert as_jobs().state == "cancelled"
    assert Study._base_manager.count() == 1
    client.post("/studies/-/new/?like=study", form)
    assert as_jobs().result["address"] == "/studies/copy/"
    made = call("POST studies/", {"name": "listed", "dataset": "study-data", "ids": ["q2"]}, 201)
    assert (made["drawn"], made["researchers"]) == (1, ["owner"])

    client.post("/studies/copy/delete/", {"confirm": "copy"})
    with killed_before('DELETE FROM "annotation_item"'):
        as_jobs()
    assert (as_jobs().state, Study._base_manager.count()) == ("done", 2)
    assert Event.objects.get(did="deleted").actor == "owner"


def test_an_erasure_that_is_killed_still_clears_the_file(study, labelers, admin, client_of, as_jobs, monkeypatch):
    cleared = []
    client_of(admin).post(f"/accounts/people/{labelers[0].pk}/erase/", {"confirm": "labeler-1"})
    with pytest.raises(Killed), before("VACUUM", Killed()):
        as_jobs()
    monkeypatch.setattr(erasing, "vacuum", lambda: cleared.append(True))
    assert "details are erased" in as_jobs().result["message"]
    assert len(cleared) == Event.objects.filter(what="the account", did="erased").count() == 1
    assert "labeler-1" not in str(every_table())


def table_of_scores(study, rater, kind="judge", score=3):
    units = study.items.values_list("instance__key", "criteria__skill__name")
    given = {"rater": rater, "kind": kind, "score": score}
    return cast.jsonl(
        [{"instance": key, "system": system, "skill": skill} | given for key, skill in units for system in cast.SYSTEMS]
    )


@pytest.mark.parametrize("kind", ["judge", "human"])
def test_labelers_go_on_while_a_new_raters_scores_are_stored_unseen(study, labelers, kind):
    def work():
        cast.label(study, labelers[0])
        assert not study.raters.filter(name="Zoë").exists()
        assert Score.objects.counted(study).count() == 6 < Score.objects.count()

    table = table_of_scores(study, "Zoë", kind)
    with once_stored(Score, lambda: at_once(work)):
        assert import_scores(table, study).added == 24
    assert Score.objects.counted(study).filter(rater__name="Zoë").count() == 24 == Score.objects.count() - 6
    assert study.raters.get(name="Zoë").assignments.filter(slot__isnull=False).count() == (4 if kind == "human" else 0)
    assert not hiding.is_anything_hidden()


def test_scores_that_were_killed_halfway_are_not_there(study):
    stored = rows()
    with killed_before('UPDATE "annotation_rater"'):
        import_scores(table_of_scores(study, "metric"), study)
    assert Score.objects.exists()
    assert not Score.objects.counted(study).exists()
    hiding.sweep()
    assert rows() == stored


def test_hidden_scores_do_not_finish_a_replaced_response(study, labelers):
    def replace(system, text):
        import_responses([cast.jsonl([{"instance": key, "system": system, "text": text}])], "study-data", replace=True)
        update_study(study)

    [work] = cast.label(study, labelers[0])
    half_done = work.scores.first().response
    key = half_done.instance.key
    Panel.objects.update(labelers_per_instance=2)
    with killed_before('UPDATE "annotation_rater"'):
        import_scores(table_of_scores(study, "Zoë", "human"), study)
    replace(half_done.system.name, "New.")
    replace("late", half_done.text)
    assert StudyResponse.objects.get(response__system__name="late").same_as is None


def test_scores_are_compared_again_if_their_rater_came_meanwhile(study, monkeypatch):
    def another_import():
        with monkeypatch.context() as small:
            small.setattr("annotation.verdicts.importing.LARGE", 10**6)
            import_scores(table_of_scores(study, "metric", score=5), study)

    with pytest.raises(Refused, match="already given 5"), once_stored(Score, lambda: at_once(another_import)):
        import_scores(table_of_scores(study, "metric"), study)
    assert list(Score.objects.values_list("value", flat=True)) == [5] * 24


def test_an_archive_arrives_unseen_with_its_dataset_and_rubric(study, labelers, seen):
    cast.label(study, labelers[0])
    archive, skills = exported(study), known_skills().count()
    new = {"name": "copie é", "dataset": "données", "rubric": "barème"}
    seen(labelers[0], "study-data")
    stored = rows()
    with killed_before('INSERT INTO "annotation_score"'):
        imported(archive, **new)
    assert "being made" not in seen(labelers[0], "study-data") + str(Rubric.objects.all())
    assert known_skills().count() == skills
    hiding.sweep()
    looking = {"django_session", "accounts_apitoken", "accounts_user"}
    assert {table for table, now in rows().items() if now != stored[table]} <= looking

    with once_stored(Score, lambda: at_once(lambda: cast.label(study, labelers[1]))):
        copy = imported(archive, **new).study
    assert [copy.name, copy.dataset.name, copy.rubric.name] == [*new.values()]
    assert (Score.objects.counted(copy).count(), Score.objects.counted(study).count()) == (6, 12)
    assert not imported(archive, **new).is_new
    assert not hiding.is_anything_hidden()


def test_an_archive_that_adds_to_a_dataset_is_stored_at_once(study):
    archive = exported(study)
    cast.make_dataset("part", instances=2)
    with pytest.raises(Killed), before('INSERT INTO "annotation_item"', Killed()):
        imported(archive, name="copy", dataset="part")
    assert Instance.objects.filter(dataset__name="part").count() == 2
    assert imported(archive, name="copy", dataset="part").added["instances"] == 2


def test_an_archive_is_compared_again_with_a_text_corrected_meanwhile(study):
    archive = exported(study)
    cast.make_dataset("same")
    instance = Instance.objects.filter(dataset__name="same").first()

    def correct():
        correct_instance(instance, {"instruction": "Another question"})

    with pytest.raises(Conflict, match="differs"), before('INSERT INTO "annotation_study"', lambda: at_once(correct)):
        imported(archive, name="copy", dataset="same")
    assert Study._base_manager.count() == 1
