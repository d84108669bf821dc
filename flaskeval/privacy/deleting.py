"""Deleting a study, a dataset, a system's responses, a rater or a rubric.

Each has a plan, which counts what would go and names what stands in the way. Obstacles are sought again under a lock.
"""

from collections.abc import Callable
from shlex import quote
from typing import Any

from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.assignments.allocation import allocate
from annotation.assignments.slots import assign_imported_labelers, lock_panel, slotted_items, update_completion
from annotation.assignments.vacancies import return_lost_slots
from annotation.models import Assignment, GoldScore, Item, Pair, Panel, Rater, Score, Study
from annotation.models.verdicts import BY_A_PANEL
from flaskeval.accounts.invitations.models import CrowdLink, Invitation
from flaskeval.privacy.deletion import deleting
from judging.judges.held_out import judges_tried
from judging.models import Batch, Call, Jury, Run, Seal, StyleScore, TagSettings
from judging.runs.leases import charge_abandoned
from metadata.lib.commands import in_comma_list
from metadata.lib.errors import Conflict, Problem
from metadata.lib.hiding import hidden, hidden_name
from metadata.lib.plans import DeletionPlan
from metadata.lib.sql import delete_rows
from metadata.models import Dataset, Instance, Response, Rubric, Skill, Subquestion, System
from metadata.rubrics.versions import known_skills


def study_plan(study: Study) -> DeletionPlan:
    kind, assignments = study.kind, Assignment.objects.filter(rater__study=study)
    verdicts = kind.model.objects.filter(rater__study=study)
    goes = {
        f"labelers' {kind.plural}": verdicts.filter(rater__kind=Rater.Kind.HUMAN).count(),
        f"judges' {kind.plural}": verdicts.filter(rater__kind=Rater.Kind.JUDGE).count(),
        f"gold {kind.plural}": kind.gold.objects.filter(criterion__item__study=study).count(),
        "scores of style tests": StyleScore.objects.filter(test__run__study=study).count(),
        "failure tags, with their marks": study.failure_tags.count(),
        "labelers": study.raters.filter(kind=Rater.Kind.HUMAN).count(),
        "judges": study.raters.filter(kind=Rater.Kind.JUDGE).count(),
        "drafts": assignments.exclude(draft={}).count(),
        "model calls": Call.objects.filter(run__study=study).count(),
        "frozen reports": study.frozen_reports.count(),
        "invitations": study.invitations.count(),
    }
    notes = [
        f"Its sample, guidelines and card go too. Dataset '{study.dataset}', the rubric and everyone's accounts stay."
    ]
    if Study.objects.filter(made_like=study.name).exists():
        notes.append(f"Studies that were made like it keep the {kind.plural} that were carried into them.")
    export = f"export_study {quote(study.name)} {quote(study.name + '.zip')}"
    return DeletionPlan("Delete", "the study", study.name, goes, notes, _study_obstacles(study), export)


def _study_obstacles(study: Study) -> list[Problem]:
    obstacles = _live(study.runs.all())
    held = Assignment.objects.filter(rater__study=study, state=Assignment.State.HELD, expires_at__gt=timezone.now())
    if held.filter(rater__study__panel__state=Panel.State.OPEN).exists():
        obstacles.append(Problem("Labelers are at work in this study.", "Pause or close its panel first."))
    return obstacles


def delete_study(study: Study) -> str:
    with deleting(study, study_plan) as deletion:
        _lock_study(study.pk)
        charge_abandoned(study.runs.all())
        deletion.record(_study_obstacles(study), study)
        if deletion.may_hide:
            # These are the ways in that do not go by its name.
            study.researchers.clear()
            study.raters.update(user=None, on_panel=False, participant_id="")
            for model in (Panel, Invitation, CrowdLink):
                delete_rows(model.objects.filter(study=study))
        deletion.remove(Study.objects.filter(pk=study.pk))
    return deletion.message


def dataset_plan(dataset: Dataset) -> DeletionPlan:
    goes = {
        "instances": dataset.instances.current().count(),
        "earlier versions of instances": dataset.instances.exclude(superseded_at=None).count(),
        "systems": dataset.systems.count(),
        "responses": Response.objects.filter(system__dataset=dataset).count(),
        "subquestions": Subquestion.objects.filter(instance__dataset=dataset).count(),
        "model calls": Call.objects.filter(run__dataset=dataset, run__study=None).count(),
    }
    name = quote(dataset.name)
    export = f"export_instances {name}` and `flaskeval export_responses {name}"
    quarantined = dataset.instances.exclude(quarantine_reason="")
    notes = ["Exports leave out instances in quarantine."] if quarantined.exists() else []
    return DeletionPlan("Delete", "the dataset", dataset.name, goes, notes, _dataset_obstacles(dataset), export)


def _dataset_obstacles(dataset: Dataset) -> list[Problem]:
    return _used_by(dataset.studies.all()) + _live(dataset.runs.filter(study=None))


def delete_dataset(dataset: Dataset) -> str:
    with deleting(dataset, dataset_plan) as deletion:
        _lock_dataset(dataset.pk)
        charge_abandoned(dataset.runs.all())
        deletion.record(_dataset_obstacles(dataset), dataset)
        deletion.remove(Dataset.objects.filter(pk=dataset.pk))
    return deletion.message


def system_plan(system: System) -> DeletionPlan:
    runs = Run.objects.filter(generation__system=system)
    goes = {"responses": system.responses.count(), "model calls": Call.objects.filter(run__in=runs).count()}
    pairs = Pair.objects.filter(Q(response_a__system=system) | Q(response_b__system=system))
    users = Study.objects.filter(
        Q(pk__in=system.studies.values("pk"))
        | Q(pk__in=Score.objects.filter(response__system=system).values("rater__study"))
        | Q(pk__in=GoldScore.objects.filter(response__system=system).values("criterion__item__study"))
        | Q(pk__in=Item.objects.filter(pairs__in=pairs).values("study"))
    )
    notes = [f"The instances of '{system.dataset}' and the other systems' responses stay."]
    export = f"export_responses {quote(system.dataset.name)} --systems={quote(in_comma_list(system.name))}"
    return DeletionPlan("Delete", "the system", system.name, goes, notes, _used_by(users) + _live(runs), export)


def delete_system(system: System) -> str:
    with deleting(system, system_plan) as deletion:
        dataset = _lock_dataset(system.dataset_id)
        runs = _by_id(Run.objects.filter(generation__system=system))
        charge_abandoned(runs)
        deletion.record(system_plan(system).obstacles, dataset)
        delete_rows(runs)
        delete_rows(System.objects.filter(pk=system.pk))
    return deletion.message


def rater_plan(rater: Rater) -> DeletionPlan:
    study, kind = rater.study, rater.study.kind
    goes = {
        kind.plural: kind.model.objects.filter(rater=rater).count(),
        "scores of its style test": StyleScore.objects.filter(test__judge__rater=rater).count(),
        "model calls": Call.objects.filter(run__in=_runs_of(rater)).count(),
    }
    notes = ["Frozen reports stay as they are."]
    if rater.kind == Rater.Kind.HUMAN:
        notes.append("Any slots that they filled reopen.")
    elif goes[kind.plural] and not Seal.objects.filter(study=study).exists():
        notes.append("The report will say that a judge was deleted, since it was one of those tried.")
    export = f"export_study {quote(study.name)} {quote(study.name + '.zip')}"
    return DeletionPlan("Delete", f"the {rater.noun}", rater.name, goes, notes, _rater_obstacles(rater), export)


def _rater_obstacles(rater: Rater) -> list[Problem]:
    study, kind, obstacles = rater.study, rater.study.kind, _live(_runs_of(rater))
    verdicts, is_human = kind.model.objects.filter(rater=rater), rater.kind == Rater.Kind.HUMAN
    if is_human and (
        rater.assignments.filter(claimed_at__isnull=False).exists() or verdicts.filter(BY_A_PANEL).exists()
    ):
        hint = f"Exclude them to leave their {kind.plural} out. If they withdraw their consent, erase them with these."
        obstacles.append(Problem(f"'{rater}' has labeled in this study, and such work is not simply deleted.", hint))
    obstacles += [
        Problem(f"Jury '{jury}' is made from its scores.", "Delete that jury first.")
        for jury in Jury.objects.filter(rater__study=study).select_related("rater").order_by("pk")
        if rater.name in jury.members
    ]
    if not is_human and verdicts.exists() and Seal.objects.filter(study=study).exists():
        message = "This study is sealed, and keeps every judge that was tried."
        obstacles.append(Problem(message, "To try others without it, label new instances in a new study."))
    return obstacles


def delete_rater(rater: Rater) -> str:
    with deleting(rater, rater_plan) as deletion:
        study, runs = _lock_study(rater.study_id), _by_id(_runs_of(rater))
        was_tried = judges_tried(study).filter(pk=rater.pk).exists()
        charge_abandoned(runs)
        deletion.record(_rater_obstacles(rater), study)
        Study.objects.filter(pk=study.pk).update(judges_deleted=F("judges_deleted") + int(was_tried))
        going = Rater.objects.filter(pk=rater.pk)
        if deletion.may_hide and rater.kind == Rater.Kind.JUDGE:
            # Verdicts and calls belong to a study through their rater and run, so they leave with these.
            aside = Study.objects.create(name=hidden_name(), dataset=study.dataset, rubric=study.rubric)
            runs.update(study=aside)
            going.update(study=aside)
            for field in ("judge", "parent"):
                study.alignments.filter(**{field: rater.pk}).update(**{field: None})
        else:
            delete_rows(runs)
            delete_rows(going)
        if rater.kind == Rater.Kind.HUMAN:
            refill_slots(study)
    return deletion.message


def refill_slots(study: Study) -> None:
    """Work that is done but had no slot moves up, and what is still free goes out again."""
    panel = lock_panel(study.pk)
    assign_imported_labelers(study, panel)
    return_lost_slots(study, panel)
    update_completion(slotted_items(study), panel)
    allocate(study)


def rubric_plan(rubric: Rubric) -> DeletionPlan:
    """Of all its versions, so that no version's number ever comes to mean other words."""
    versions = Rubric.objects.filter(name=rubric.name)
    goes = {"versions": versions.count(), "skills, in all versions": Skill.objects.filter(rubric__in=versions).count()}
    obstacles = _used_by(Study.objects.filter(rubric__in=versions))
    tagged = set(
        TagSettings.objects.filter(~hidden("run__dataset"), rubric__in=versions).values_list(
            "run__dataset__name", flat=True
        )
    )
    obstacles += [Problem(f"A model tagged dataset '{name}' by it.", "Delete that dataset first.") for name in tagged]
    for name, skill in sorted(_tagged_with_its_skills(versions).items()):
        if name not in tagged:
            message = f"Dataset '{name}' is tagged with its skill '{skill}', which no other rubric has."
            obstacles.append(Problem(message, "Change those tags, or delete that dataset first."))
    if versions.filter(built_in=True).exists():
        obstacles = [Problem(f"Rubric '{rubric.name}' is built in.", "Only your own can be deleted.")]
    return DeletionPlan("Delete", "the rubric", rubric.name, goes, [], obstacles, f"export_rubric {quote(rubric.name)}")


def _tagged_with_its_skills(versions: QuerySet[Rubric]) -> dict[str, str]:
    """By dataset, one skill that would be unknown without these, so that the dataset's export would not load."""
    skills = known_skills().values_list("name", flat=True)
    lost = set(skills.filter(rubric__in=versions)) - set(skills.exclude(rubric__in=versions))
    tags = Instance.objects.current().exclude(hidden("dataset")).values_list("dataset__name", "skills").distinct()
    asked = Subquestion.objects.filter(~hidden("instance__dataset"), skill__in=lost, instance__superseded_at=None)
    found = dict(asked.values_list("instance__dataset__name", "skill"))
    return found | {dataset: skill for dataset, tagged in tags for skill in tagged if skill in lost}


def delete_rubric(rubric: Rubric) -> str:
    with deleting(rubric, rubric_plan) as deletion:
        versions = Rubric.objects.filter(name=rubric.name)
        list(versions.select_for_update())
        deletion.record(rubric_plan(rubric).obstacles, rubric)
        delete_rows(versions)
    return deletion.message


ACTIONS: dict[type, tuple[Callable[[Any], DeletionPlan], Callable[[Any], str]]] = {
    Study: (study_plan, delete_study),
    Dataset: (dataset_plan, delete_dataset),
    System: (system_plan, delete_system),
    Rater: (rater_plan, delete_rater),
    Rubric: (rubric_plan, delete_rubric),
}


def plan_of(target: Model) -> DeletionPlan:
    return ACTIONS[type(target)][0](target)


def delete(target: Model) -> str:
    return ACTIONS[type(target)][1](target)


def _lock_study(pk: int) -> Study:
    """Starting a judge locks the study, labelers its panel, and workers their run."""
    if (study := Study.objects.select_for_update(no_key=True).filter(pk=pk).first()) is None:
        raise Conflict("Someone has just deleted this study.")
    lock_panel(pk)
    list(study.runs.select_for_update().values_list("pk"))
    return study


def _lock_dataset(pk: int) -> Dataset:
    if (dataset := Dataset.objects.select_for_update().filter(pk=pk).first()) is None:
        raise Conflict("Someone has just deleted this dataset.")
    list(dataset.runs.filter(study=None).select_for_update().values_list("pk"))
    return dataset


def _runs_of(rater: Rater) -> QuerySet[Run]:
    """Not the run that wrote a style test's rewrites, which other judges share."""
    return Run.objects.filter(Q(judge__rater=rater) | Q(style_test__judge__rater=rater))


def _by_id(runs: QuerySet[Run]) -> QuerySet[Run]:
    """For runs that were found through rows which go before they do."""
    return Run.objects.filter(pk__in=list(runs.values_list("pk", flat=True)))


def _used_by(studies: QuerySet[Study]) -> list[Problem]:
    return [Problem(f"Study '{study}' uses it.", "Delete that study first.") for study in studies.order_by("name")]


def _live(runs: QuerySet[Run]) -> list[Problem]:
    problems = []
    calls = Call.objects.filter(run=OuterRef("pk"), state=Call.State.IN_FLIGHT, lease_until__gt=timezone.now())
    batches = Batch.objects.filter(run=OuterRef("pk"), ended_at=None)
    for run in runs.annotate(is_waiting=Exists(batches) | Exists(calls)).order_by("pk"):
        if run.state == Run.State.RUNNING:
            problems.append(Problem(f"Run {run.pk}, '{run.title}', is under way.", "Cancel it, or let it end."))
        elif run.is_waiting:
            hint = "Cancel it, and wait until they are back."
            problems.append(Problem(f"Run {run.pk}, '{run.title}', still has calls at the endpoint.", hint))
    return problems
