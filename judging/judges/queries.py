"""What other parts of the site ask about judges."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Avg, Case, Count, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce

from annotation.models import Preference, Rater, Score, Study, Winner
from judging.checks import CHECKS
from judging.judges.families import family_warning
from judging.judges.protocols import PromptSettings, Protocol
from judging.judges.starting import method_of
from judging.llm.completions import PROMPT_CUT
from judging.models import Call, CheckJudge, Judge, Jury, StyleScore, StyleTest
from judging.runs.progress import current_calls
from judging.runs.rereading import read_by_another
from judging.runs.scope import RunScope
from metadata.lib.wording import counted


def failed_calls_by_skill(study: Study, *conditions: Q) -> dict[str, dict[str, int]]:
    """For each judge with failures, how many calls gave no score for each skill. A call counts under all its skills."""
    rows = (
        current_calls()
        .filter(*conditions, run__judge__rater__study=study, state=Call.State.FAILED)
        .values_list("run__judge__rater__name", "item__criteria__skill__name")
        .annotate(calls=Count("pk", distinct=True))
    )
    failed: dict[str, dict[str, int]] = {}
    for judge, skill, calls in rows:
        failed.setdefault(judge, {})[skill] = calls
    return failed


def with_tallies(raters: QuerySet[Rater]) -> QuerySet[Rater]:
    """Adds the counts `given` (scores) and `preferred`, and `flip_rate`, which is None unless both orders are known."""

    def tally(rows: QuerySet[Any], figure: Any) -> Subquery:
        return Subquery(rows.filter(rater=OuterRef("pk")).values("rater").annotate(figure=figure).values("figure"))

    current = Preference.objects.on_held_text().filter(criterion__item__retired=False)
    both = current.exclude(when_a_first="").exclude(when_b_first="")
    opposite = Q(when_a_first=Winner.A, when_b_first=Winner.B) | Q(when_a_first=Winner.B, when_b_first=Winner.A)
    return raters.annotate(
        given=Coalesce(tally(Score.objects.all(), Count("pk")), 0),
        preferred=Coalesce(tally(current, Count("pk")), 0),
        flip_rate=tally(both, Avg(Case(When(opposite, then=1.0), default=0.0))),
    )


def judge_protocols(study: Study) -> dict[str, Protocol]:
    """Of each judge that a model stands behind."""
    return {str(judge): PromptSettings.of(judge).protocol for judge in _judges(study)}


def judge_settings(study: Study) -> dict[str, dict[str, str]]:
    """In words, for each judge that was run here. An imported judge has none."""
    settings = {str(judge): settings_of(judge) for judge in _judges(study)}
    for name, model in StyleTest.objects.filter(run__study=study).values_list("judge__rater__name", "rewriting__model"):
        settings[name]["rewrites by"] = model
    checks = CheckJudge.objects.filter(rater__study=study).values_list("rater__name", "kind")
    for jury in Jury.objects.filter(rater__study=study).select_related("rater"):
        settings[str(jury)] = jury_settings(jury)
    return settings | {name: {"check": CHECKS[kind].description} for name, kind in checks}


def protocol_in_words(judge: Judge) -> str:
    return method_of(judge.rater.study).describe(Protocol(**judge.protocol))


def settings_of(judge: Judge) -> dict[str, str]:
    sent = judge.run.parameters
    settings = {
        "model": judge.run.model,
        "protocol": protocol_in_words(judge),
        "temperature": f"{sent['temperature']:g}" if "temperature" in sent else "the endpoint's default",
        "repeats": str(judge.repeats),
        "replies": "structured" if "response_format" in sent else "prose",
        "prompt version": str(judge.prompt_version),
        "last run on": str(RunScope(**judge.limit)),
    }
    if judge.examples:
        settings["left out as examples"] = ", ".join(example["key"] for example in judge.examples)
    return settings


def jury_settings(jury: Jury) -> dict[str, str]:
    weights = ", ".join(f"{name} ({weight:.3g})" for name, weight in sorted(jury.fit["weights"].items()))
    here = f"{counted(len(jury.learned_from), 'labeled instance')}, each scored by a fit that did not see it"
    return {"jury, with weights": weights, "learned from": here if jury.learned_from else "another study's labels"}


def family_warnings(study: Study) -> list[str]:
    systems = list(study.systems.values_list("name", flat=True))
    models = sorted({judge.run.model for judge in _judges(study) if not judge.rater.excluded_reason})
    return [warning for model in models if (warning := family_warning(model, systems))]


def cut_prompt_warnings(study: Study) -> list[str]:
    runs = study.runs.exclude(judge__rater__excluded_reason__gt="").order_by("pk")
    cut = [title for title, said in runs.values_list("title", "adaptations") if PROMPT_CUT in said]
    return [f"{', '.join(cut)}: {PROMPT_CUT}"] if cut else []


def version_warnings(study: Study) -> list[str]:
    """For each judge whose results another version gave, until this one has confirmed or corrected them."""
    runs = read_by_another(study.runs.exclude(judge__rater__excluded_reason__gt="")).order_by("pk")
    checks = CheckJudge.objects.filter(rater__study=study, rater__excluded_reason="").order_by("pk")
    return [
        f"The replies of {title} were read by another version of flaskeval, and some may be misread. "
        f"To read them again, at no cost: flaskeval reread {pk}"
        for pk, title in runs.values_list("pk", "title")
    ] + [
        f"{name} was scored by another version of its check, and some scores may be wrong. Run it again to find out."
        for name, kind, version in checks.values_list("rater__name", "kind", "version")
        if version != CHECKS[kind].version
    ]


@dataclass(frozen=True)
class Usage:
    """Failed calls are included, and a style test is not."""

    prompt_tokens: int
    completion_tokens: int
    seconds: float  # Added up over calls, however many ran at once.
    cost: float | None  # None without prices.


def judge_usage(study: Study) -> dict[str, Usage]:
    seconds = dict(Call.objects.filter(run__study=study).values_list("run").annotate(Sum("seconds")))
    usage = {
        str(judge): Usage(run.prompt_tokens, run.completion_tokens, seconds.get(run.pk) or 0.0, run.spent)
        for judge in _judges(study)
        for run in [judge.run]
    }
    checks = CheckJudge.objects.filter(rater__study=study).values_list("rater__name", "seconds")
    return usage | {name: Usage(0, 0, took, 0.0) for name, took in checks}


class StylePair(NamedTuple):
    """One criterion of one response, in one repeat. None is N/A."""

    instance: str
    skill: str
    original: float | None
    rewritten: float | None


def style_pairs(study: Study) -> dict[str, list[StylePair]]:
    """For each judge with a style test, wherever it has scored both versions."""
    tests = StyleTest.objects.filter(run__study=study, judge__rater__excluded_reason="")
    names = dict(tests.order_by("judge__rater__name").values_list("pk", "judge__rater__name"))
    scores = Score.objects.counted(study).filter(rater__in=list(names))
    originals = {row[:4]: row[4] for row in scores.values_list("rater", "criterion", "response", "run", "value")}
    pairs: dict[str, list[StylePair]] = {name: [] for name in names.values()}
    columns = ("test", "criterion", "response", "repeat", "response__instance__key", "criterion__skill__name", "value")
    for row in StyleScore.objects.filter(test__in=list(names)).values_list(*columns):
        if row[:4] in originals:
            pairs[names[row[0]]].append(StylePair(row[4], row[5], originals[row[:4]], row[6]))
    return pairs


def _judges(study: Study) -> QuerySet[Judge]:
    return Judge.objects.filter(rater__study=study).select_related("rater__study", "run").order_by("rater__name")
