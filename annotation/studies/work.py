"""A new study as a job."""

from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth import get_user_model

from annotation.access import study_for_researcher
from annotation.api_fields import listed
from annotation.hiding import sweep
from annotation.models import Study
from annotation.studies.copying import create_study_like
from annotation.studies.creating import create_study
from annotation.studies.making import makes_small_study
from annotation.studies.overview import opening_notes
from metadata.datasets.access import get_dataset
from metadata.jobs.work import Result, Work, step
from metadata.lib.access import User, require_researcher


@dataclass
class MakingStudy(Work):
    name: str
    dataset: str
    like: str | None = None
    labelers: list[int] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # Of `create_study`, with `ids` as a list.

    def title(self) -> str:
        return f"Make the study '{self.name}'"

    def check(self, user: User) -> None:
        require_researcher(user)
        get_dataset(self.dataset, user=user)
        if self.like:
            study_for_researcher(user, self.like)

    def is_quick(self) -> bool:
        return makes_small_study(self.dataset, Study.objects.filter(name=self.like).first())

    def run(self, user: User) -> Result:
        users = get_user_model().objects.in_bulk(self.labelers)
        given: dict[str, Any] = self.options | {"dataset": self.dataset, "researchers": [user]}
        given["labelers"] = [users[pk] for pk in self.labelers if pk in users]
        if "ids" in given:
            given["ids"] = listed(given["ids"])
        if self.like:
            study = create_study_like(self.name, study_for_researcher(user, self.like), **given)
        else:
            study = create_study(self.name, **given)
        step("Looking it over")
        return self.result(study, opening_notes(study))

    def result(self, study: Study, notes: list[str]) -> Result:
        return Result(" ".join(notes), study.get_absolute_url())

    def undo(self) -> None:
        sweep()
