"""The style test's rewrites and their scores."""

from django.db import models

from annotation.models import Criterion
from judging.models.judges import Judge
from judging.models.runs import Run
from metadata.models import Response


class Rewrite(models.Model):
    """A response at greater length, for the style test. It belongs to no system."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="rewrites", db_index=False)
    response = models.ForeignKey(Response, models.CASCADE, related_name="+")
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "response"], name="one_rewrite_per_response")]


class StyleTest(models.Model):
    """A judge's scoring of one model's rewrites."""

    judge = models.OneToOneField(Judge, models.CASCADE, primary_key=True, related_name="style_test")
    rewriting = models.ForeignKey(Run, models.CASCADE, related_name="+")
    run = models.OneToOneField(Run, models.CASCADE, related_name="style_test")


class StyleScore(models.Model):
    """A judge's verdict on the rewrite of a response. It is kept apart from Score, so it enters no other figure."""

    test = models.ForeignKey(StyleTest, models.CASCADE, related_name="scores", db_index=False)
    criterion = models.ForeignKey(Criterion, models.CASCADE, related_name="+")
    response = models.ForeignKey(Response, models.CASCADE, related_name="+")
    repeat = models.PositiveSmallIntegerField()
    value = models.FloatField(null=True, help_text="Null is N/A.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["test", "criterion", "response", "repeat"], name="one_style_score")
        ]
