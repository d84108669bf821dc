"""The units on which labelers disagree, the widest first."""

from typing import Any

from django.db.models import Case, Count, Exists, F, Max, Min, OuterRef, QuerySet, Value, When

from annotation.models import KnownScore, Rater, Score, Study


def disagreements(study: Study, *, skill: str = "", resolved: bool | None = None) -> QuerySet[Score, Any]:
    """Their (criterion, response) ids. N/A against a score is as wide as the scale, and follows its two ends."""
    scores = Score.objects.counted(study).filter(rater__kind=Rater.Kind.HUMAN)
    if skill:
        scores = scores.filter(criterion__skill__name=skill)
    if resolved is not None:
        known = Exists(KnownScore.objects.filter(criterion=OuterRef("criterion"), response=OuterRef("response")))
        scores = scores.filter(known if resolved else ~known)
    whole_scale = Value(float(study.rubric.highest - study.rubric.lowest))
    units = scores.values("criterion", "response").annotate(
        labelers=Count("rater", distinct=True),
        given=Count("pk"),
        numbers=Count("value"),
        spread=Max("value") - Min("value"),
    )
    units = units.annotate(width=Case(When(numbers__lt=F("given"), then=whole_scale), default=F("spread")))
    disputed = units.filter(labelers__gt=1, numbers__gt=0, width__gt=0)
    return disputed.order_by("-width", "-spread", "criterion_id", "response_id").values_list("criterion", "response")
