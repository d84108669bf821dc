"""A line in the log whenever a run's state changes, whoever changes it."""

import logging
from collections.abc import Collection
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models.signals import post_save, pre_save
from django.dispatch import receiver

from judging.models import Run

log = logging.getLogger("judging.runs")


@receiver(pre_save, sender=Run)
def _note_state(instance: Run, update_fields: Collection[str] | None, **_: Any) -> None:
    before: str | None = instance.state
    if log.isEnabledFor(logging.INFO) and (update_fields is None or "state" in update_fields):
        before = Run.objects.filter(pk=instance.pk).values_list("state", flat=True).first()
    vars(instance)["state_before"] = before


@receiver(post_save, sender=Run)
def _log_change(instance: Run, **_: Any) -> None:
    before = vars(instance).pop("state_before")
    if before == instance.state:
        return
    change = instance.state if instance.state != Run.State.RUNNING else "resumed" if before else "started"
    words = instance.pk, change, instance.job, instance.model, instance.pause_reason
    transaction.on_commit(partial(log.info, "Run %s %s (%s, model %r). %s", *words))
