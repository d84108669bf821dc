"""Scoring a study with a check. It costs nothing, so it needs no run and no confirmation."""

import time
from collections import defaultdict
from dataclasses import dataclass

from django.db import transaction
from django.db.models import F

from annotation.models import Criterion, Rater, Score, Study
from judging.checks import CHECKS, Check
from judging.limits import EVERYTHING, Limit, responses_within
from judging.models import CheckJudge
from metadata.models import Response
from metadata.support.errors import Problem, Refused

RESPONSES_PER_TRANSACTION = 300


@dataclass(frozen=True)
class Checked:
    check: Check
    name: str
    scored: int
    unmeasured: int

    def __str__(self) -> str:
        left = f" {self.unmeasured:,} got no score: {self.check.why_unmeasured}." if self.unmeasured else ""
        return f"{self.name}: {self.scored:,} new response{'s' * (self.scored != 1)} scored.{left}"


def unchecked(study: Study, kind: str, name: str = "", limit: Limit = EVERYTHING) -> list[int]:
    scored = Score.objects.filter(rater__study=study, rater__name=name or CHECKS[kind].name).values("response")
    return list(responses_within(study, limit).exclude(pk__in=scored).values_list("pk", flat=True))


def run_check(study: Study, kind: str, name: str = "", limit: Limit = EVERYTHING) -> Checked:
    """Scores what is missing. A response's one value is copied to each of its criteria."""
    check, began = CHECKS[kind], time.monotonic()
    missing = unchecked(study, kind, name, limit)
    judge = _judge(study, kind, name or check.name)
    criteria = defaultdict(list)
    current = Criterion.objects.filter(item__study=study, item__retired=False)
    for instance, pk in current.values_list("item__instance", "pk"):
        criteria[instance].append(pk)
    unmeasured = 0
    for start in range(0, len(missing), RESPONSES_PER_TRANSACTION):
        scores = []
        batch = Response.objects.filter(pk__in=missing[start : start + RESPONSES_PER_TRANSACTION])
        for response in batch.prefetch_related("instance"):
            value = check.measure(response.instance, response.text)
            unmeasured += value is None
            for pk in criteria[response.instance_id] if value is not None else ():
                scores.append(Score(rater_id=judge.pk, criterion_id=pk, response_id=response.pk, value=value))
        Score.objects.bulk_create(scores, ignore_conflicts=True)
    CheckJudge.objects.filter(pk=judge.pk).update(seconds=F("seconds") + time.monotonic() - began)
    return Checked(check, name or check.name, len(missing) - unmeasured, unmeasured)


@transaction.atomic
def _judge(study: Study, kind: str, name: str) -> CheckJudge:
    if name != name.strip() or not name.isprintable():
        raise Refused(Problem("This cannot be a judge's name.", "Use one line, with no space at either end."))
    rater, is_new = Rater.objects.get_or_create(
        study=study, name=name, defaults={"kind": Rater.Kind.JUDGE, "own_scale": True}
    )
    if is_new:
        return CheckJudge.objects.create(rater=rater, kind=kind)
    if judge := CheckJudge.objects.filter(rater=rater, kind=kind).first():
        return judge
    raise Refused(Problem(f"'{name}' already names another rater in this study.", "Run `judge --check` with --name."))
