"""What all deletions share. On SQLite a large one only hides its rows in its transaction, and then sweeps them away."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Model, QuerySet

from annotation.hiding import writing_hidden
from annotation.models import Rater, Study
from judging.models import Call
from metadata.jobs.keeping import forget_jobs
from metadata.jobs.work import Result, commit, fewer_than, step
from metadata.lib.errors import Conflict, Problem
from metadata.lib.events import Did, record
from metadata.lib.hiding import LARGE, can_take_turns, hidden_name
from metadata.lib.plans import DeletionPlan
from metadata.lib.sql import delete_rows, large_page_cache
from metadata.models import Dataset, Response, System


def is_large(target: Model) -> bool:
    tables: list[QuerySet[Any]] = []
    if isinstance(target, Study):
        verdicts = target.kind.model.objects.filter(rater__study=target)
        tables = [
            verdicts,
            Response.objects.filter(in_studies__item__study=target),
            Call.objects.filter(run__study=target),
        ]
    elif isinstance(target, Rater):
        tables = [target.study.kind.model.objects.filter(rater=target), Call.objects.filter(run__judge__rater=target)]
    elif isinstance(target, Dataset):
        tables = [target.instances.all(), Response.objects.filter(system__dataset=target)]
    elif isinstance(target, System):
        tables = [target.responses.all()]
    return not fewer_than(LARGE, *tables)


@dataclass
class Deletion:
    target: Model
    plan: DeletionPlan
    may_hide: bool

    @property
    def message(self) -> str:
        return f"Deleted {self.plan.noun} '{self.plan.name}'. With it went: {self.plan.summary}."

    def record(self, obstacles: list[Problem], within: Model) -> None:
        """Under the lock, before anything goes. `within` is the study or the dataset that it is, or is part of."""
        plan, there = self.plan, type(self.target)._default_manager.filter(pk=self.target.pk)
        if obstacles:
            raise Conflict(obstacles)
        if not there.exists():
            raise Conflict(f"Someone has just deleted {plan.noun} '{plan.name}'.")
        place = f" of '{within}'" if isinstance(self.target, System) else ""
        what, person = (
            (plan.noun, plan.name) if isinstance(self.target, Rater) else (f"{plan.noun} '{plan.name}'{place}", "")
        )
        study = within if isinstance(within, Study) else None
        record(Did.DELETED, what, study=study, person=person, detail=f"With it: {plan.summary}")
        forget_jobs(within)

    def remove(self, rows: QuerySet[Study] | QuerySet[Dataset]) -> None:
        if self.may_hide:
            rows.update(name=hidden_name())
        else:
            delete_rows(rows)


@contextmanager
def deleting(target: Model, plan_of: Callable[[Any], DeletionPlan]) -> Iterator[Deletion]:
    """The transaction. What would go is counted before it, and hidden rows that might be in the way are swept."""
    with writing_hidden():
        step("Deleting")
        deletion = Deletion(target, plan_of(target), can_take_turns() and is_large(target))
        with large_page_cache(), transaction.atomic():
            yield deletion
            commit(Result(deletion.message, data={"detail": deletion.message}))
