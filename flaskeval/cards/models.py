from django.db import models

from annotation.models import Study


class CardText(models.Model):
    """What a study's researchers wrote for its card. Everything else is read from the study each time."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="card_text")
    answers = models.JSONField(default=dict, help_text="By the keys of questions.QUESTIONS.")
