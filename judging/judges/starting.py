"""Setting a judge to work on a study."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Rater, Study
from judging.judges.base import JudgeJob, for_each_turn
from judging.judges.comparing import Comparing
from judging.judges.examples import panel_guidelines, scored_examples
from judging.judges.families import family_warning
from judging.judges.prompt_template import template_problems
from judging.judges.protocols import PROTOCOL_OPTIONS, PromptSettings, Protocol
from judging.judges.scoring import Scoring, responses_to_judge
from judging.llm import logprobs
from judging.llm.exchange import CallOutcome
from judging.llm.parameters import first_parameters, with_limit
from judging.models import Call, Judge, Run
from judging.runs import leases
from judging.runs.control import CALLS_AT_ONCE, completed_calls, existing_calls, hold_calls, open_run
from judging.runs.estimates import USUAL_REPLY_TOKENS, RunEstimate, RunPlan, combined_estimate, estimate_run, spent_by
from judging.runs.options import DEFAULT_CONCURRENCY, RunOptions, configure_run, name_problems, range_problems
from judging.runs.scope import WHOLE_STUDY, RunScope, responses_within
from metadata.lib.errors import Problem, Refused
from metadata.lib.sql import batched
from metadata.models import Response

MOST_REPEATS = 20
BARE_VERDICT_TOKENS = 30


def method_of(study: Study) -> type[JudgeJob]:
    return Comparing if study.compares else Scoring


@dataclass(frozen=True)
class JudgeOptions(RunOptions):
    """What a researcher asks for. A setting left as None is the judge's own, or the default for a new judge."""

    name: str = ""
    repeats: int | None = None
    temperature: float | None = None
    prose: bool = False
    protocol: Protocol | None = None
    settings: PromptSettings | None = None  # For a new judge: the whole prompt, with nothing taken from the panel.
    scope: RunScope = WHOLE_STUDY  # Not a setting: the same judge can be asked for more later.

    @classmethod
    def picked_from(cls, values: Mapping[str, Any]) -> Self:
        chosen = {name: values[name] for name in PROTOCOL_OPTIONS if values.get(name)}
        protocol = Protocol(**chosen) if chosen else None
        return replace(super().picked_from(values), protocol=protocol, scope=RunScope.picked_from(values))

    @property
    def judge_name(self) -> str:
        return self.name or (self.protocol or Protocol()).named(self.model)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.name:
            yield from name_problems("name", self.name)
        yield from range_problems("first", self.scope.first, 1, 2**31)
        yield from range_problems("repeats", self.repeats, 1, MOST_REPEATS)
        yield from range_problems("temperature", self.temperature, 0, 2)


@transaction.atomic
def start_judge(study: Study, options: JudgeOptions, *, for_a_test: bool = False) -> Judge:
    """Make the judge if it is new, and queue the calls that it is missing.

    The scope also says what it lacks after an update, so a style test or an ablation may widen that, but not narrow it.
    """
    # Two starts at once must not both queue the same calls.
    Study.objects.select_for_update(no_key=True).get(pk=study.pk)
    judge, settings = resolve_judge(study, options)
    responses = responses_to_judge(study, options.scope, settings)
    judge = judge or Judge(rater=Rater.objects.create(study=study, name=options.judge_name, kind=Rater.Kind.JUDGE))
    if judge.run_id:
        run = leases.locked_run(judge.run_id)
    else:
        job = method_of(study).name
        run = Run(job=job, title=options.judge_name, study=study, dataset=study.dataset, resumed_at=timezone.now())

    if run.pk:
        _worth_asking_anew(options, judge).update(state=Call.State.REPLACED)
    frozen = bool(run.pk) and _is_frozen(judge)
    if not frozen:
        _apply(options, settings, judge, run)
        judge.prompt_version = settings.version or method_of(study).wordings.newest
    configure_run(run, options, frozen)
    run.is_behind = False
    run.save()
    if not (for_a_test and judge.run_id and _covers_more(study, RunScope(**judge.limit), options.scope)):
        judge.limit = options.scope.stored()
    judge.run = run
    judge.save()
    open_within(run, responses, _missing(study, responses, judge.repeats, judge, existing_calls(run)))
    return judge


def _covers_more(study: Study, had: RunScope, asked: RunScope) -> bool:
    try:
        return had == WHOLE_STUDY or responses_within(study, had).count() > responses_within(study, asked).count()
    except Refused:  # The study no longer has its subset or sample.
        return False


def hold_missing(judge: Judge, reason: str) -> None:
    """Queue what the judge lacks of the part that it was last asked to cover, without starting it."""
    study = judge.rater.study
    responses = responses_to_judge(study, RunScope(**judge.limit), PromptSettings.of(judge))
    # A failed call is tried again on request, and is not missing.
    made = existing_calls(judge.run) | judge.run.calls.filter(state=Call.State.FAILED)
    hold_calls(judge.run, _missing(study, responses, judge.repeats, judge, made), reason)


def has_more_to_score(judge: Judge) -> bool:
    """Whether starting it on the whole study would make a call."""
    study = judge.rater.study
    responses = responses_to_judge(study, WHOLE_STUDY, PromptSettings.of(judge))
    return any(_missing(study, responses, judge.repeats, judge, completed_calls(judge.run)))


def judge_plan(study: Study, options: JudgeOptions) -> RunPlan:
    title = f"{options.judge_name} on {options.scope}"
    return RunPlan(
        title, partial(estimate, study, options), lambda: start_judge(study, options).run, warnings_on(study, options)
    )


def open_within(run: Run, responses: QuerySet[Response], new_calls: Iterable[Call]) -> None:
    open_run(run, new_calls, within=run.calls.filter(response__in=responses))


def resolve_judge(study: Study, options: JudgeOptions) -> tuple[Judge | None, PromptSettings]:
    """The judge that the options name, if it exists, and how it would be asked."""
    judge = _checked_judge(study, options)
    if judge and _keeps_prompt(judge):
        if problem := method_of(study).wordings.problem(PromptSettings.of(judge)):
            raise Refused(problem)
        return judge, PromptSettings.of(judge)
    if options.settings:
        return judge, options.settings
    return judge, prompt_settings_for(
        study, options.protocol or (PromptSettings.of(judge).protocol if judge else Protocol())
    )


def check_protocol(study: Study, protocol: Protocol) -> None:
    method = method_of(study)
    problems = list(template_problems(protocol, method.placeholders)) if protocol.template else []
    if problems := [*problems, *method.protocol_problems(study, protocol)]:
        raise Refused(problems)


def prompt_settings_for(study: Study, protocol: Protocol) -> PromptSettings:
    """Checks the protocol against the study, and copies from the panel what it asks for."""
    check_protocol(study, protocol)
    guidelines = panel_guidelines(study) if protocol.guidelines else ""
    return PromptSettings(protocol, guidelines, scored_examples(study, protocol.examples))


def warnings_on(study: Study, options: JudgeOptions) -> list[str]:
    warning = family_warning(options.model, study.systems.values_list("name", flat=True))
    return [warning] if warning else []


def usual_temperature(repeats: int) -> float:
    """Repeats at temperature 0 would agree with each other and show nothing."""
    return 1.0 if repeats > 1 else 0.0


def estimate(study: Study, options: JudgeOptions) -> RunEstimate:
    """What start_judge would send. Nothing is sent or stored."""
    judge, settings = resolve_judge(study, options)
    responses = responses_to_judge(study, options.scope, settings)
    structured = "response_format" in judge.run.parameters if judge and _is_frozen(judge) else not options.prose
    completed = Call.objects.none()
    if judge:
        completed = completed_calls(judge.run).exclude(pk__in=_worth_asking_anew(options, judge))
    missing = _missing(study, responses, options.repeats or (judge.repeats if judge else 1), judge, completed)
    builder = method_of(study).builder(study.rubric, settings, judge.pk if judge else None)
    prompts = (
        request.prompt for batch in batched(missing, CALLS_AT_ONCE) for _, request in builder.of(batch, structured)
    )
    reply_tokens = BARE_VERDICT_TOKENS if settings.protocol.no_reasons else USUAL_REPLY_TOKENS
    return estimate_run(prompts, options, judge.run if judge else None, reply_tokens)


def shared_out(study: Study, judges: Sequence[JudgeOptions], options: JudgeOptions) -> list[JudgeOptions]:
    """For judges that work at once, each with its share of the cap, the calls at once and the request rate.

    One that is already here and has no call to make is left out.
    """
    plans = [estimate(study, each) for each in judges]
    runs = study.runs.filter(judge__rater__name__in=[each.name for each in judges])
    whole = combined_estimate(plans, options, runs)
    sharing, cost, shares = max(1, sum(bool(plan.calls) for plan in plans)), sum(plan.cost or 0 for plan in plans), []
    for each, plan in zip(judges, plans, strict=True):
        own, cap = runs.filter(judge__rater__name=each.name), options.spending_cap
        if not plan.calls and own.exists():
            continue
        if cap is not None:
            share = (plan.cost or 0) / cost if cost else 1 / sharing
            cap = spent_by(own, whole.prices) + max(0, cap - whole.spent) * share
        at_once = max(1, (options.concurrency or DEFAULT_CONCURRENCY) // sharing)
        rate = options.requests_per_minute and max(1, options.requests_per_minute // sharing)
        shares.append(replace(each, spending_cap=cap, concurrency=at_once, requests_per_minute=rate))
    return shares


def _missing(
    study: Study, responses: QuerySet[Response], repeats: int, judge: Judge | None, completed: QuerySet[Call]
) -> Iterator[Call]:
    for repeat in range(1, repeats + 1):
        calls = method_of(study).missing_calls(study, repeat, None if study.by_turn else judge, completed, responses)
        yield from for_each_turn(study, calls, repeat, judge, completed) if study.by_turn else calls


def _is_frozen(judge: Judge) -> bool:
    """Until a judge has a result or is at work, a mistyped model or address can still be put right."""
    at_work = judge.run.state == Run.State.RUNNING or leases.in_flight(judge.run).exists()
    return at_work or bool(judge.run.new_model) or judge.has_results


def _keeps_prompt(judge: Judge) -> bool:
    """One that was aligned, or came from elsewhere, is a frozen version before its first score."""
    return _is_frozen(judge) or hasattr(judge.rater, "lineage")


def _worth_asking_anew(options: JudgeOptions, judge: Judge) -> QuerySet[Call]:
    """Failures that would be final, had the options not changed what caused them."""
    failed = judge.run.calls.filter(state=Call.State.FAILED)
    if options.protocol not in (None, PromptSettings.of(judge).protocol):
        return failed
    if options.model != judge.run.model or options.repeats not in (None, judge.repeats):
        return failed
    # A model's context must hold the prompt and the longest reply together.
    if options.max_tokens and with_limit(judge.run.parameters, options.max_tokens) != judge.run.parameters:
        return failed.filter(outcome=CallOutcome.TOO_LONG)
    return failed.none()


def _apply(options: JudgeOptions, settings: PromptSettings, judge: Judge, run: Run) -> None:
    if run.pk:
        run.calls.filter(state=Call.State.QUEUED).delete()
    if options.repeats or not run.pk:
        judge.repeats = options.repeats or 1
        judge.temperature = usual_temperature(judge.repeats)
    if options.temperature is not None:
        judge.temperature = options.temperature
    run.parameters = first_parameters(judge.temperature, options.max_tokens, structured=not options.prose)
    judge.protocol = settings.protocol.stored()
    judge.guidelines, judge.examples = settings.guidelines, settings.examples
    if settings.protocol.weighted:
        run.parameters |= logprobs.PARAMETERS


def _checked_judge(study: Study, options: JudgeOptions) -> Judge | None:
    """The judge of that name, if there is one and the options fit it."""
    options.check()
    name = options.judge_name
    judge = Judge.objects.select_related("rater", "run").filter(rater__study=study, rater__name=name).first()
    if judge is None:
        if study.raters.filter(name=name).exists():
            message = f"'{name}' already names a labeler, a check, or an imported or simulated judge, in this study."
            raise Refused(Problem(message, "Give this judge another name."))
        return None
    settings = {
        "model": (judge.run.model, options.model),
        "protocol": (PromptSettings.of(judge).protocol, options.protocol),
        "repeats": (judge.repeats, options.repeats),
        "temperature": (judge.temperature, options.temperature),
        "replies in": (
            "JSON" if "response_format" in judge.run.parameters else "prose",
            "prose" if options.prose else None,
        ),
    }
    changes = [f"{what} {had}, not {asked}" for what, (had, asked) in settings.items() if asked not in (None, had)]
    if changes and _keeps_prompt(judge):
        hint = f"Its {method_of(study).results} must all come from the same settings. "
        hint += "Give the new judge another name."
        raise Refused(Problem(f"Judge '{name}' has other settings: {'; '.join(changes)}.", hint))
    return judge
