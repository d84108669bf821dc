"""Setting a judge to work on a study."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Rater, Study
from judging.estimates import Estimate, estimate_run
from judging.jobs import scoring, scoring_prompt
from judging.models import Call, Judge, Outcome, Run
from judging.options import RunOptions, configure_run, name_problems, range_problems
from judging.parameters import first_parameters, with_limit
from judging.runner import leases
from judging.runs import batches, open_run, settled_calls, standing_calls
from metadata.support.errors import Problem, Refused

MOST_REPEATS = 20


@dataclass(frozen=True)
class Order(RunOptions):
    """What a researcher asks for. A setting left as None is the judge's own, or the default for a new judge."""

    name: str = ""
    repeats: int | None = None
    temperature: float | None = None
    prose: bool = False

    @property
    def judge_name(self) -> str:
        return self.name or self.model

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.name:
            yield from name_problems("name", self.name)
        yield from range_problems("repeats", self.repeats, 1, MOST_REPEATS)
        yield from range_problems("temperature", self.temperature, 0, 2)


@transaction.atomic
def start_judge(study: Study, order: Order) -> Judge:
    """Make the judge if it is new, and queue the calls that it is missing."""
    # Two starts at once must not both queue the same calls.
    Study.objects.select_for_update(no_key=True).get(pk=study.pk)
    judge = _checked_judge(study, order) or Judge(
        rater=Rater.objects.create(study=study, name=order.judge_name, kind=Rater.Kind.JUDGE)
    )
    if judge.run_id:
        run = leases.locked_run(judge.run_id)
    else:
        run = Run(
            job=scoring.NAME, title=order.judge_name, study=study, dataset=study.dataset, resumed_at=timezone.now()
        )

    if run.pk:
        _worth_asking_anew(order, judge).update(state=Call.State.REPLACED)
    frozen = bool(run.pk) and _is_frozen(judge)
    if not frozen:
        _apply(order, judge, run)
    configure_run(run, order, frozen)
    run.save()
    judge.run = run
    judge.save()
    open_run(run, _missing(study, judge.repeats, judge, standing_calls(run)))
    return judge


def estimate(study: Study, order: Order) -> Estimate:
    """What start_judge would send. Nothing is sent or stored."""
    judge = _checked_judge(study, order)
    structured = "response_format" in judge.run.parameters if judge and _is_frozen(judge) else not order.prose
    settled = Call.objects.none()
    if judge:
        settled = settled_calls(judge.run).exclude(pk__in=_worth_asking_anew(order, judge))
    missing = _missing(study, order.repeats or (judge.repeats if judge else 1), judge, settled)
    builder = scoring.ScoringRequests(study.rubric)
    prompts = (request.prompt for batch in batches(missing) for _, request in builder.of(batch, structured))
    return estimate_run(prompts, order, judge.run if judge else None)


def _missing(study: Study, repeats: int, judge: Judge | None, settled: QuerySet[Call]) -> Iterator[Call]:
    for repeat in range(1, repeats + 1):
        yield from scoring.missing_calls(study, repeat, judge, settled)


def _is_frozen(judge: Judge) -> bool:
    """Until a judge has a score or is at work, a mistyped model or address can still be put right."""
    at_work = judge.run.state == Run.State.RUNNING or leases.in_flight(judge.run).exists()
    return at_work or judge.rater.scores.exists()


def _worth_asking_anew(order: Order, judge: Judge) -> QuerySet[Call]:
    """Failures that would be final, had the order not changed what caused them."""
    failed = judge.run.calls.filter(state=Call.State.FAILED)
    if order.model != judge.run.model or order.repeats not in (None, judge.repeats):
        return failed
    # A model's context must hold the prompt and the longest reply together.
    if order.max_tokens and with_limit(judge.run.parameters, order.max_tokens) != judge.run.parameters:
        return failed.filter(outcome=Outcome.TOO_LONG)
    return failed.none()


def _apply(order: Order, judge: Judge, run: Run) -> None:
    if run.pk:
        run.calls.filter(state=Call.State.QUEUED).delete()
    if order.repeats or not run.pk:
        judge.repeats = order.repeats or 1
        # Repeats at temperature 0 would agree with each other and show nothing.
        judge.temperature = 1.0 if judge.repeats > 1 else 0.0
    if order.temperature is not None:
        judge.temperature = order.temperature
    judge.prompt_version = scoring_prompt.VERSION
    run.parameters = first_parameters(judge.temperature, order.max_tokens, structured=not order.prose)


def _checked_judge(study: Study, order: Order) -> Judge | None:
    """The judge of that name, if there is one and the order fits it."""
    order.check()
    name = order.judge_name
    judge = Judge.objects.select_related("rater", "run").filter(rater__study=study, rater__name=name).first()
    if judge is None:
        if study.raters.filter(name=name).exists():
            message = f"'{name}' already names a labeler, or an imported or simulated judge, in this study."
            raise Refused(Problem(message, "Give this judge another name."))
        return None
    settings = {
        "model": (judge.run.model, order.model),
        "repeats": (judge.repeats, order.repeats),
        "temperature": (judge.temperature, order.temperature),
        "prompt version": (judge.prompt_version, scoring_prompt.VERSION),
        "replies in": (
            "JSON" if "response_format" in judge.run.parameters else "prose",
            "prose" if order.prose else None,
        ),
    }
    changes = [f"{what} {had}, not {asked}" for what, (had, asked) in settings.items() if asked not in (None, had)]
    if changes and _is_frozen(judge):
        cure = "Its scores must all come from the same settings. Give the new judge another name."
        raise Refused(Problem(f"Judge '{name}' has other settings: {'; '.join(changes)}.", cure))
    return judge
