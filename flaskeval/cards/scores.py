"""What the card says of a study that scores responses: its design, its metrics and its headline figures."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from annotation.models import Rater, Score
from annotation.reuse.scores import for_each_system
from flaskeval.cards.card import MOST_NAMED, CardEntry, figure, lines, listed, sentences, span, was
from flaskeval.cards.evidence import Evidence
from flaskeval.reports.data.scales import POOLING
from flaskeval.reports.sections.abstentions import ABSTENTIONS
from flaskeval.reports.sections.agreement import AGREEMENT
from flaskeval.reports.sections.checks import CHECKS
from flaskeval.reports.sections.correlations import CORRELATIONS
from flaskeval.reports.sections.held_out import HELD_OUT
from flaskeval.reports.sections.juries import JuryAccuracy
from flaskeval.reports.sections.system_scores import SYSTEM_SCORES
from metadata.datasets.subquestions import subquestion_levels
from metadata.lib.scales import scales_with_skills, skills_by_scale
from metadata.lib.wording import counted


class ScoresEvidence(Evidence):
    subject = "one response"
    judges_task = "A judge saw one response at a time, without its system's name."
    methods_give_labelers_task = False

    def unit(self) -> str:
        return "question" if self.has_subquestions else "unit"

    def answers(self) -> str:
        return f"whole numbers {self._scales()}, or N/A"

    def _scales(self) -> str:
        return scales_with_skills({skill.name: skill.scale for skill in self.skills} or self.study.rubric.scales)

    def answers_entry(self) -> CardEntry:
        described = {skill.name: skill.levels_by_score for skill in self.skills}
        if self.has_subquestions:
            scales = skills_by_scale({skill.name: skill.scale for skill in self.skills})
            described = {
                "Every subquestion" + (f" of {', '.join(names)}" if len(scales) > 1 else ""): dict(
                    enumerate(subquestion_levels(len(scale)), scale[0])
                )
                for scale, names in scales.items()
            }
        blocks = (
            lines(name, *(f"  {score}: {level}" for score, level in levels.items()))
            for name, levels in described.items()
        )
        return CardEntry("Levels", "\n\n".join(blocks), verbatim=True)

    def tolerance(self) -> str:
        return self.panel.tolerance_in_words

    def design(self) -> str:
        rubric = self.study.rubric
        subquestions = ", in part or whole through instance-specific subquestions," if self.has_subquestions else ""
        return (
            f"The rubric ({rubric.name}, version {rubric.version}) rates a response {self._scales()}"
            f"{subquestions} on each skill that is asked about its instance "
            f"({counted(len(self.skills), 'skill')} in all); "
            + ("one turn of a response" if self.study.by_turn else "one response")
            + " on one skill is a unit"
            + (", scored as the mean of its subquestions" if self.has_subquestions else "")
            + "."
            + (f" {POOLING}" if self.report.origin.scales else "")
        )

    def labelers_task(self) -> str:
        return (
            "A labeler saw the instruction, any context and reference answer, and the responses, and gave each "
            "response a score or N/A on each criterion, with the rubric's levels at hand."
        )

    def metrics(self) -> str:
        return lines(
            "Systems: the mean over units for each skill, then the mean of the skills. A unit's score is the mean of "
            "its labelers' scores, or of a judge's repeats.",
            bool(self.report.origin.scales) and POOLING,
            self.has_subquestions and "A rater's score for a skill is the mean of its subquestions.",
            self.labelers_per_unit[1] > 1 and "Among labelers: Krippendorff's alpha (ordinal, interval and nominal).",
            self.people
            and self.judges
            and "Judges against labelers: Spearman, Kendall's tau-b and Pearson over units.",
        )

    def not_applicable(self) -> str:
        return f"N/A, which enters no mean: {sum(rater.not_applicable for rater in self.report[ABSTENTIONS]):,}."

    @cached_property
    def headlines(self) -> list[str]:
        return [text for tell in (_agreement, _correlations, _seal, _systems, _checks) if (text := tell(self))]


def _agreement(evidence: Evidence) -> str:
    alpha = evidence.report[AGREEMENT].overall.ordinal
    if not evidence.people:
        return ""
    if alpha.value is None:
        return f"Agreement among the {evidence.labelers_in_words} could not be estimated ({alpha.reason})."
    return (
        f"Krippendorff's ordinal alpha among the {evidence.labelers_in_words} was {figure(alpha)} "
        f"over {counted(alpha.units, evidence.unit())}."
    )


def _correlations(evidence: Evidence) -> str:
    if not evidence.judges:
        return ""
    if not evidence.people:
        return "No human scores were available to validate the automatic ones."
    judges = evidence.report[CORRELATIONS]
    spearman = {name: judge.spearman for name, judge in judges.items() if not judge.jury}
    ranked = sorted((n for n in spearman if spearman[n].value is not None), key=lambda n: -(spearman[n].value or 0))
    told = [f"{figure(spearman[name])} for {name} over {counted(spearman[name].units, 'unit')}" for name in ranked]
    undefined = [name for name in spearman if name not in ranked]
    subject = f"Spearman's correlation with the {evidence.labelers_in_words}' mean"
    if len(told) > MOST_NAMED:
        found = f"Across {len(told)} judges, {subject} ranged from {told[-1]} to {told[0]}."
    else:
        found = f"{subject} was {listed(told)}." if told else ""
    return sentences(
        found,
        undefined and f"No correlation with them could be estimated for {listed(undefined)}.",
        *(_jury(judge.jury) for judge in judges.values() if judge.jury),
    )


def _jury(jury: JuryAccuracy) -> str:
    error, guess = jury.errors.judge, jury.errors.guess
    if error.value is None or guess.value is None:
        return f"{jury.subject} could not be set against the labelers."
    return sentences(
        f"{jury.subject} had a root mean squared error of {figure(error)}, against {figure(guess)} for guessing each "
        "skill's mean.",
        jury.spearman.value is not None and f"Its Spearman's correlation within skills was {figure(jury.spearman)}.",
        jury.is_useless and "It was useless: it was not shown to do better than that guess.",
    )


def _seal(evidence: Evidence) -> str:
    report, chosen = evidence.report, evidence.report[HELD_OUT].chosen
    if (seal := report.origin.judging.held_out) is None:
        return ""
    return sentences(
        f"A random {seal.percent}% of the instances (seed {seal.seed}) were sealed from judge figures",
        seal.judges_before and f"after {counted(seal.judges_before, 'judge')} had already been tried,",
        f"until {seal.chosen} was chosen." if seal.chosen else "and are left out of them.",
        chosen
        and f"On those alone, its correlation{' within skills' if chosen.figures.jury else ''} was "
        f"{figure(chosen.figures.spearman)}.",
    )


def _systems(evidence: Evidence) -> str:
    report, given = evidence.report, Score.objects.counted(evidence.study)
    if evidence.people:
        given = given.filter(rater__kind=Rater.Kind.HUMAN)
        evaluator, scores = f"the {evidence.labelers_in_words}", report[SYSTEM_SCORES][None]
    elif judges := report[SYSTEM_SCORES].keys() - {None, *report[CHECKS]}:
        # By coverage, not by outcome, so that the choice flatters no system.
        name = max((rater for rater in report[ABSTENTIONS] if rater.name in judges), key=lambda r: r.scores).name
        given = given.filter(rater__name=name)
        evaluator, scores = name, report[SYSTEM_SCORES][name]
        evaluator += ", the judge with the most scores," if len(judges) > 1 else ""
    else:
        return ""
    overall = {name: each.overall for name, each in scores.by_system.items() if each.overall.value is not None}
    ranked = sorted(overall, key=lambda name: -(overall[name].value or 0))
    if not (told := [f"{figure(overall[name], 'score')} for {name}" for name in ranked]):
        return ""
    left_out = f" (without {listed(scores.unshared_skills)}, which some systems lack)" if scores.unshared_skills else ""
    covered = for_each_system(given, evidence.study).values_list("served_system", "criterion__item").distinct()
    instances = len({item for _, item in covered})
    reach = counted(instances, "instance")
    lacking = [name for name in scores.by_system if name not in overall]
    return sentences(
        f"Averaged over skills{left_out}{scores.on_scale()}, on {reach}, the score from {evaluator} {was(told)}.",
        lacking and f"There is no such score for {listed(lacking)}.",
        _unequal_coverage(Counter(system for system, _ in covered).values(), instances),
    )


def _checks(evidence: Evidence) -> str:
    told = []
    for name, check in evidence.report[CHECKS].items():
        ranked = sorted(check.by_system.items(), key=lambda each: -(each[1].mean.value or 0))
        if means := [f"{figure(found.mean, check.style)} for {system}" for system, found in ranked]:
            what = "pass rate" if check.is_pass_or_fail else "mean"
            told.append(f"On {name}, the {what} over responses {was(means)}.")
    return sentences(*told)


def _unequal_coverage(each: Collection[int], instances: int) -> str:
    """`each` has each system's number of instances."""
    if min(each) == instances:
        return ""
    return (
        f"The systems were not all scored on the same instances ({span(min(each), max(each), 'instance')} each), "
        "so these means are not like for like."
    )
