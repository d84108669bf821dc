"""The job of a judge: score one response on its item's criteria."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from django.db.models import QuerySet

from annotation.models import Criterion, Score, Study
from judging.endpoint import storable
from judging.jobs.base import Request
from judging.jobs.scoring_prompt import by_label, scoring_prompt
from judging.models import Call, Judge, Run
from judging.verdicts import read_verdict
from metadata.models import Response, Rubric

NAME = "scoring"


class Scoring:
    def __init__(self, run: Run) -> None:
        judge = Judge.objects.select_related("rater__study__rubric").get(run=run)
        self._requests = ScoringRequests(judge.rater.study.rubric, judge.pk)

    def requests(self, calls: Sequence[Call], structured: bool) -> dict[int, Request]:
        return {call.pk: request for call, request in self._requests.of(calls, structured)}

    def store(self, results: Sequence[list[Score]]) -> None:
        # A file may have brought the same score meanwhile; it stays.
        Score.objects.bulk_create(chain.from_iterable(results), ignore_conflicts=True)


class ScoringRequests:
    """Builds requests, for a run or for a dry run that has no rater yet."""

    def __init__(self, rubric: Rubric, rater_id: int | None = None) -> None:
        self._scale, self._skills, self._rater_id = rubric.scale, rubric.skills.in_bulk(), rater_id

    def of(self, calls: Sequence[Call], structured: bool) -> Iterator[tuple[Call, Request]]:
        responses = Response.objects.select_related("instance").in_bulk({call.response_id for call in calls})
        criteria_of: dict[int | None, list[Criterion]] = defaultdict(list)
        for criterion in Criterion.objects.filter(item__in={call.item_id for call in calls}, item__retired=False):
            criterion.skill = self._skills[criterion.skill_id]
            criteria_of[criterion.item_id].append(criterion)
        for call in calls:
            if criteria := by_label(criteria_of[call.item_id]):
                response = responses[call.response_id]
                prompt = scoring_prompt(response.instance, response.text, criteria, self._scale, structured)
                yield call, Request(prompt, partial(self._scores, response, call.repeat, criteria))

    def _scores(self, response: Response, repeat: int, criteria: dict[str, Criterion], reply: str) -> list[Score]:
        verdict = read_verdict(reply, list(criteria), self._scale, response.text)
        return [
            Score(
                rater_id=self._rater_id,
                criterion_id=criterion.pk,
                response_id=response.pk,
                run=repeat,
                value=verdict.scores[label],
                comment=storable(verdict.reasons[label]),
            )
            for label, criterion in criteria.items()
        ]


def responses_to_judge(study: Study) -> QuerySet[Response]:
    """In the study's random order, so that a run stopped early leaves a random sample."""
    return Response.objects.filter(
        system__in=study.systems.all(), instance__items__study=study, instance__items__retired=False
    ).order_by("instance__items__position", "pk")


def missing_calls(study: Study, repeat: int, judge: Judge | None, settled: QuerySet[Call]) -> Iterator[Call]:
    """Unsaved calls for the responses that have neither scores from this judge nor one of the settled calls."""
    responses = responses_to_judge(study)
    if judge:
        scored = Score.objects.filter(rater=judge.pk, run=repeat).values("response")
        asked = settled.filter(repeat=repeat).values("response")
        responses = responses.exclude(pk__in=scored).exclude(pk__in=asked)
    for response, instance, item in list(responses.values_list("pk", "instance_id", "instance__items")):
        yield Call(instance_id=instance, item_id=item, response_id=response, repeat=repeat)
