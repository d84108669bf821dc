"""The scores that a researcher settles on. They stand beside the raters' scores and enter no figure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from annotation.labeling.entries import Unit
from annotation.models import Item, KnownScore, Study
from annotation.panel.slots import lock_panel
from annotation.review.known_items import gradable, known_draws
from annotation.scores.values import written
from metadata.files.writing import csv_lines
from metadata.models import Response
from metadata.support.access import User
from metadata.support.errors import Problem, Refused


@dataclass(frozen=True)
class Answer:
    value: int | None  # None is N/A
    reason: str = ""


@transaction.atomic
def set_known_scores(item: Item, answers: Mapping[Unit, Answer | None], by: User) -> None:
    """None clears a unit's known score. Units that are not named stay as they are."""
    study, scale = item.study, item.study.rubric.scale
    lock_panel(study.pk)
    criteria = set(item.criteria.values_list("pk", flat=True))
    responses = set(
        Response.objects.filter(instance=item.instance_id, system__studies=study).values_list("pk", flat=True)
    )
    for (criterion, response), answer in answers.items():
        if criterion not in criteria or response not in responses:
            raise Refused("That response and skill are not part of this instance.")
        if answer is None:
            KnownScore.objects.filter(criterion=criterion, response=response).delete()
        elif answer.value is None or answer.value in scale:
            fields = {"value": answer.value, "reason": answer.reason, "set_by": by}
            KnownScore.objects.update_or_create(fields, criterion_id=criterion, response_id=response)
        else:
            raise Refused(Problem(f"{answer.value} is not on the scale.", f"Give {scale[0]} to {scale[-1]}, or N/A."))
    if (draw := known_draws(study).filter(item=item).first()) and not gradable(item, draw.round).exists():
        raise Refused(Problem("Labelers are graded on this instance, so it needs a known score.", "Withdraw it first."))


def known_scores(study: Study) -> QuerySet[KnownScore]:
    return KnownScore.objects.filter(criterion__item__study=study, criterion__item__retired=False)


def export_known_scores(study: Study) -> Iterator[str]:
    """There is no `rater` column, so that the file cannot be imported as scores by mistake."""
    fields = {
        "instance": "response__instance__key",
        "system": "response__system__name",
        "skill": "criterion__skill__name",
        "subquestion": "criterion__subquestion",
        "reason": "reason",
        "set_by": "set_by__username",
        "time": "set_at",
    }
    rows = known_scores(study).order_by("criterion_id", "response_id").values_list(*fields.values(), "value")
    return csv_lines((*fields, "known_score"), ((*row[:-1], written(row[-1])) for row in rows.iterator()))
