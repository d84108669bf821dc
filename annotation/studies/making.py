"""Making a study: whole or not at all, and if it is large, while it is hidden."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Max, Q, QuerySet

from annotation.assignments.slots import announce_ends
from annotation.hiding import writing_hidden
from annotation.models import Panel, Rater, Study
from metadata.jobs.work import Result, commit, fewer_than, job_id
from metadata.lib.errors import Conflict, Problem, Refused
from metadata.lib.events import Did, Event
from metadata.lib.hiding import HIDDEN, LARGE, can_take_turns, hidden_name, in_turns
from metadata.lib.names import check_name, lock_names
from metadata.lib.sql import large_page_cache
from metadata.models import Dataset, Response, System


def makes_small_study(dataset: str, like: Study | None) -> bool:
    tables: list[QuerySet[Any]] = [Response.objects.filter(system__dataset__name=dataset)]
    if like:
        tables += [like.items.all(), like.kind.model.objects.filter(rater__study=like)]
    return fewer_than(LARGE, *tables)


def check_study_name(name: str) -> None:
    check_name(name, "study")
    if Study.objects.filter(name=name).exists():
        raise Refused(Problem(f"There is a study '{name}' already.", "Choose another name."))


@contextmanager
def making(name: str, dataset: str, like: Study | None = None) -> Iterator[Study]:
    """Gives a hidden study to fill in and save. It takes its name at the end, or leaves nothing."""
    study = Study(name=hidden_name())
    # Not in the last write: a process's first address takes half a second, as it loads every page's module.
    result = Result(address=Study(name=name).get_absolute_url() if job_id() else "", data={"name": name})
    if not can_take_turns() or makes_small_study(dataset, like):
        with large_page_cache(), transaction.atomic():
            lock_names(Study)
            check_study_name(name)
            yield study
            _show(study, name, result)
        return
    with writing_hidden():
        before = last_changes(dataset, like)

        def check_unchanged() -> None:
            if last_changes(dataset, like) != before:
                what = f"Dataset '{dataset}'" + (f" or study '{like}'" if like else "")
                raise Conflict(Problem(f"{what} changed meanwhile, so the study was not made.", "Make it again."))

        try:
            with in_turns():
                yield study
        except (LookupError, Refused):  # Rows that were read at different moments may not fit.
            check_unchanged()
            raise
        with transaction.atomic():
            check_unchanged()
            check_study_name(name)
            _show(study, name, result)


def _show(study: Study, name: str, result: Result) -> None:
    study.name = name
    study.save(update_fields=["name"])
    Event.objects.filter(study_pk=study.pk, study_name__startswith=HIDDEN).update(study_name=name)
    announce_ends(study.rounds.all())
    commit(result)


def last_changes(dataset: str, like: Study | None = None) -> list[object]:
    """Quick to read. It differs after an import, a corrected copy or a quarantine, or if `like`'s design changes.

    Its labelers may go on: what they give later is not carried over.
    """
    datasets = {dataset, like.dataset.name} if like else {dataset}
    logged = Q(*(("what__endswith", f" '{name}'") for name in datasets), _connector=Q.OR)
    tables: list[QuerySet[Any]] = [
        each.instances.all() for each in Dataset.objects.filter(name__in=datasets).order_by("pk")
    ]
    tables += [each.responses.all() for each in System.objects.filter(dataset__name=dataset).order_by("pk")]
    states: list[object] = []
    if like:
        logged |= Q(study_pk=like.pk, did__in=[Did.IMPORTED, Did.EXCLUDED, Did.PUT_BACK, Did.CHANGED, Did.DELETED])
        tables += [like.rounds.all(), like.raters.filter(kind=Rater.Kind.JUDGE)]
        states = [
            like.runs.aggregate(Max("resumed_at")),
            *like.raters.exclude(jury=None).order_by("pk").values_list("jury__fitted_at"),
            *Study.objects.filter(pk=like.pk).values_list("seal__sealed_at", "seal__chosen"),
            *Panel.objects.filter(study=like).values_list("guidelines_version"),
        ]
    tables.append(Event.objects.filter(logged).exclude(did=Did.EXPORTED))
    return [*states, *(rows.order_by("-pk").values_list("pk").first() for rows in tables)]
