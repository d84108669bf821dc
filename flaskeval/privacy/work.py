"""Deleting and erasing as jobs. A job is kept for days, so none holds the name of a person who is erased."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import Model
from django.shortcuts import get_object_or_404

from annotation.access import study_for_researcher
from annotation.hiding import is_anything_hidden, sweep
from annotation.models import Preference, Rater, Score, Study
from flaskeval.accounts.models import User
from flaskeval.privacy.deleting import ACTIONS, delete
from flaskeval.privacy.deletion import is_large
from flaskeval.privacy.erasing import clear_files, erase
from flaskeval.privacy.person import Person
from metadata.datasets.access import dataset_to_change
from metadata.jobs.work import Result, Work, fewer_than
from metadata.lib import access
from metadata.lib.hiding import LARGE
from metadata.models import Dataset, Response, System

_MODELS: dict[str, Any] = {model.__name__: model for model in (*ACTIONS, User)}


@dataclass
class _OnTarget(Work):
    model: str
    pk: int

    @classmethod
    def of(cls, target: Model, **fields: Any) -> Work:
        return cls(type(target).__name__, target.pk, **fields)

    def target(self) -> Any:
        return get_object_or_404(_MODELS[self.model], pk=self.pk)

    def check(self, user: access.User) -> None:
        match target := self.target():
            case Study(name=name) | Rater(study=Study(name=name)):
                study_for_researcher(user, name)
            case Dataset() | System():
                dataset_to_change(user, getattr(target, "dataset", target).name)
            case _:
                access.require_admin(user)

    def result(self, message: str) -> Result:
        return Result(message, data={"detail": message})


@dataclass
class Deleting(_OnTarget):
    def title(self) -> str:
        target = self.target()
        if isinstance(target, Rater) and target.kind == Rater.Kind.HUMAN:
            return f"Delete a labeler of '{target.study}'"
        return f"Delete the {getattr(target, 'noun', self.model.lower())} '{target.name}'"

    def is_quick(self) -> bool:
        return not (is_large(self.target()) or is_anything_hidden())

    def run(self, user: access.User) -> Result:
        return self.result(delete(self.target()))

    def finish(self) -> None:
        sweep()


@dataclass
class Erasing(_OnTarget):
    withdraw: bool | None = None
    redact: list[str] = field(default_factory=list)
    folders: list[str] | None = None  # `erase` sets it for as long as files are left to clear.

    def title(self) -> str:
        return "Erase a person's details"

    def is_quick(self) -> bool:
        """It searches and rewrites the whole store."""
        tables = Response.objects.all(), Score.objects.all(), Preference.objects.all()
        return fewer_than(4 * LARGE, *tables) and not is_anything_hidden()

    def run(self, user: access.User) -> Result:
        return self.result(erase(Person.of(self.target()), withdraw=self.withdraw, redact=self.redact))

    def finish(self) -> None:
        if self.folders is not None:
            clear_files(self.folders)
