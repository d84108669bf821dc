"""The paper's ablations: one model under five protocols, and ROUGE-L, on the panel's sample."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from annotation.models import Study
from judging.checks import CHECKS
from judging.checks.running import run_check
from judging.judges.protocols import ABLATIONS
from judging.judges.starting import JudgeOptions, estimate, shared_out, start_judge, usual_temperature
from judging.models import Run
from judging.runs.estimates import RunEstimate, combined_estimate, with_rest_of_cap
from judging.runs.scope import require_scores

BASELINE = "rouge-l"


def ablation_names(name: str) -> list[str]:
    """Of the set's judges, given the name of the skill-specific one."""
    return [*(protocol.named(name) for protocol in ABLATIONS), CHECKS[BASELINE].name]


def ablation_runs(study: Study, name: str) -> QuerySet[Run]:
    return study.runs.filter(judge__rater__name__in=ablation_names(name)).order_by("pk")


def estimate_ablations(study: Study, options: JudgeOptions) -> RunEstimate:
    require_scores(study, "the set of ablations")
    plans = [estimate(study, each) for each in _variants(study, options)]
    return combined_estimate(plans, options, ablation_runs(study, options.judge_name))


def ablation_steps(study: Study, options: JudgeOptions) -> Iterator[Callable[[], Run]]:
    """For running one after another. Each may spend what the others have left of the cap."""
    prices = estimate_ablations(study, options).prices
    run_check(study, BASELINE, scope=_variants(study, options)[0].scope)
    for each in _variants(study, options):
        others = ablation_runs(study, options.judge_name).exclude(judge__rater__name=each.name)
        yield partial(_start, study, with_rest_of_cap(each, others, prices))


def start_ablations(study: Study, options: JudgeOptions) -> None:
    """All at once."""
    require_scores(study, "the set of ablations")
    variants = _variants(study, options)
    shares = shared_out(study, variants, options)
    run_check(study, BASELINE, scope=variants[0].scope)
    with transaction.atomic():
        for each in shares:
            _start(study, each)


def _start(study: Study, options: JudgeOptions) -> Run:
    return start_judge(study, options, for_a_test=True).run


def _variants(study: Study, options: JudgeOptions) -> list[JudgeOptions]:
    """Nothing is left to a judge's own settings, since the five must differ in their protocol alone."""
    repeats = options.repeats or 1
    temperature = usual_temperature(repeats) if options.temperature is None else options.temperature
    alike = replace(options, repeats=repeats, temperature=temperature, scope=replace(options.scope, panel_sample=True))
    # One score for the whole response has no scale to be on where the skills have several.
    protocols = [each for each in ABLATIONS if study.rubric.has_one_scale or not each.skill_agnostic]
    return [replace(alike, name=protocol.named(options.judge_name), protocol=protocol) for protocol in protocols]
