"""Planning and starting the runs that tag a dataset or draft its references."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db import transaction

from judging.jobs.tagging import REFERENCES, TAGS, Filler
from judging.models import Call, Run, TagSettings
from judging.parameters import first_parameters
from judging.runs.estimates import USUAL_REPLY_TOKENS, Estimate, estimate_run
from judging.runs.on_datasets import find_run, open_dataset_run
from judging.runs.options import RunOptions
from judging.runs.steering import settled_calls
from metadata.models import Dataset, Instance
from metadata.rubrics import DEFAULT_RUBRIC, get_rubric

TAG_REPLY_TOKENS = 100


@dataclass(frozen=True, kw_only=True)
class TagOrder(RunOptions):
    references: bool = False  # Draft reference answers, in place of tagging.
    rubric: str = ""
    replace: bool = False
    prose: bool = False


class TagPlan:
    def __init__(self, dataset: Dataset, order: TagOrder) -> None:
        order.check()
        self._dataset, self._order = dataset, order
        self._rubric = None if order.references else get_rubric(order.rubric)
        self._filler = Filler(order.model, self._rubric, order.replace)
        self._job, self._structured = REFERENCES if order.references else TAGS, not (order.references or order.prose)
        # The title tells runs apart, so that a run's settings never change under its calls.
        is_usual = not self._rubric or (self._rubric.name, self._rubric.version) == (DEFAULT_RUBRIC, 1)
        remarks = {f"rubric {self._rubric}": not is_usual, "replacing": order.replace, "in prose": order.prose}
        title = f"{'References' if order.references else 'Tags'} by {order.model}"
        self.title = ", ".join([title, *(remark for remark, applies in remarks.items() if applies)])
        self._run = find_run(dataset, self._job, self.title)

    def estimate(self) -> Estimate:
        prompts = (self._filler.request(instance, self._structured).prompt for instance in self._instances())
        reply = USUAL_REPLY_TOKENS if self._order.references else TAG_REPLY_TOKENS
        return estimate_run(prompts, self._order, self._run, reply)

    def start(self) -> Run:
        ids, parameters = [instance.pk for instance in self._instances()], first_parameters(0, None, self._structured)
        with transaction.atomic():
            run = open_dataset_run(self._dataset, self._job, self.title, self._order, parameters, ids)
            TagSettings.objects.get_or_create(run=run, rubric=self._rubric, replaces=self._order.replace)
        return run

    def _instances(self) -> Iterator[Instance]:
        instances = self._filler.candidates(self._dataset.instances.all())
        if self._run:
            hopeless = settled_calls(self._run).filter(state=Call.State.FAILED)
            instances = instances.exclude(pk__in=hopeless.values("instance"))
        return (instance for instance in instances.iterator() if self._filler.wanted(instance))
