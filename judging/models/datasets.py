"""What the runs that add to a dataset were asked to do."""

from django.db import models

from judging.models.runs import Run
from metadata.models import Rubric, System


class Generation(models.Model):
    """The run that makes a system's responses. The system's settings hold the rest of its identity."""

    system = models.OneToOneField(System, models.CASCADE, primary_key=True, related_name="generation")
    run = models.OneToOneField(Run, models.CASCADE, related_name="generation")
    examples = models.JSONField(default=list, help_text="As they stood when they were drawn, the spare one last.")


class TagSettings(models.Model):
    """What a run that tags a dataset, or drafts its references, was asked to do."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    rubric = models.ForeignKey(Rubric, models.PROTECT, null=True, related_name="+", help_text="Null for references.")
    replaces = models.BooleanField(default=False)
