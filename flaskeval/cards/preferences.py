"""What the card says of a study that compares responses: its design, its metrics and its headline figures."""

from functools import cached_property

from annotation.models import Study
from annotation.reuse.scores import shares_scores
from flaskeval.cards.card import MOST_NAMED, CardEntry, figure, lines, listed, sentences, was
from flaskeval.cards.evidence import Evidence
from flaskeval.reports.sections.preferences.judges import JUDGE_PREFERENCES
from flaskeval.reports.sections.preferences.labelers import LABELER_PREFERENCES
from flaskeval.reports.sections.preferences.position import POSITION
from flaskeval.reports.sections.preferences.systems import PREFERRED
from flaskeval.statistics import elo
from metadata.files.preferences import OVERALL
from metadata.lib.wording import counted


class PreferencesEvidence(Evidence):
    subject = "two responses"
    judges_task = (
        "A judge saw each pair in both orders, without the systems' names. A tie in one order gave way to the "
        "other verdict, and opposite verdicts counted as a tie."
    )
    methods_give_labelers_task = True

    def unit(self) -> str:
        return "pair"

    def answers(self) -> str:
        return "the better of two responses, or a tie"

    def answers_entry(self) -> CardEntry:
        return CardEntry("Pairs", self.design())

    def tolerance(self) -> str:
        return "the same"

    def design(self) -> str:
        study, rubric = self.study, self.study.rubric
        which = "every pair"
        if study.pairs_per_instance:
            which = f"at most {counted(study.pairs_per_instance, 'pair')}"
        equal = (
            " Equal responses were shown once: a preference against a third served each, and between them it was a "
            "tie. Those copies and ties count in win rates and strengths, and not in agreement."
        )
        on = "overall"
        if [skill.name for skill in self.skills] != [OVERALL]:
            on = f"on each of its skills ({len(self.skills)} in all; rubric {rubric.name}, version {rubric.version})"
        return (
            f"The study asks about {which} of an instance's responses, {on}; a preference names the "
            f"better response of a pair, or a tie.{equal * shares_scores(study)}"
        )

    def labelers_task(self) -> str:
        seen = "A labeler saw the instruction and any context and reference answer, and"
        if self.study.asks == Study.Asks.RANKING:
            return (
                f"{seen} ranked the responses on each criterion, with ties allowed. A ranking counts as all its pairs."
            )
        return f"{seen} chose the better of two responses, or a tie, on each criterion."

    def metrics(self) -> str:
        return lines(
            "Systems: win rates, and Bradley-Terry strengths by maximum likelihood without a prior, on the Elo scale. "
            "A tie is half a win for each side, and a judge's repeats together count as one preference.",
            self.labelers_per_unit[1] > 1
            and "Among labelers: raw agreement, and Krippendorff's alpha with each pair taken in both orientations.",
            self.people
            and self.judges
            and "Judges against labelers: raw agreement and kappa, beside a held-out labeler's agreement.",
            self.judges.here and "Position bias: the share of pairs whose verdict flips with the order.",
        )

    @cached_property
    def headlines(self) -> list[str]:
        return [text for tell in (_agreement, _judges, _flips, _strengths) if (text := tell(self))]


def _agreement(evidence: Evidence) -> str:
    overall, who = evidence.report[LABELER_PREFERENCES].overall, evidence.labelers_in_words
    if not evidence.people:
        return ""
    if overall.exact.value is None:
        return f"Agreement among the {who} could not be estimated ({overall.exact.reason})."
    return (
        f"Raw agreement among the {who} was {figure(overall.exact, 'share')} and Krippendorff's nominal alpha was "
        f"{figure(overall.nominal)}, over {counted(overall.exact.units, 'pair')}."
    )


def _judges(evidence: Evidence) -> str:
    judges = evidence.report[JUDGE_PREFERENCES]
    if judges and not evidence.people:
        return "No human preferences were available to validate the automatic ones."
    told, agreement = [], {name: judge.agreement.overall for name, judge in judges.items()}
    ranked = sorted((n for n in agreement if agreement[n].exact.units), key=lambda n: -(agreement[n].exact.value or 0))
    if len(ranked) > MOST_NAMED:
        told.append(f"Of {len(ranked)} judges, {ranked[0]} agreed most often with them and {ranked[-1]} least.")
        agreement = {name: agreement[name] for name in (ranked[0], ranked[-1])}
    for name, each in agreement.items():
        subject = f"The agreement of {name} with the {evidence.labelers_in_words}"
        if each.exact.value is None:
            told.append(f"{subject} could not be estimated ({each.exact.reason}).")
        elif each.ceiling.value is None:
            told.append(f"{subject} was {figure(each.exact, 'share')} over {counted(each.exact.units, 'pair')}.")
        else:
            told.append(
                f"{subject} was {figure(each.like_for_like, 'share')} over {counted(each.ceiling.units, 'pair')}, "
                f"against {figure(each.ceiling, 'share')} for a held-out labeler."
            )
    return sentences(*told)


def _flips(evidence: Evidence) -> str:
    flips = {name: bias.overall.flips for name, bias in evidence.report[POSITION].items()}
    told = [f"{figure(share, 'share')} for {name}" for name, share in flips.items() if share.value is not None]
    return f"The share of pairs whose verdict flipped with the order was {listed(told)}." if told else ""


def _strengths(evidence: Evidence) -> str:
    """A judge is chosen by coverage, not by outcome, so that the choice flatters no system."""
    if not (found := evidence.report[PREFERRED]).evaluators:
        return ""
    judge, standings = next(iter(found.evaluators.items()))
    evaluator = judge or f"the {evidence.labelers_in_words}"
    evaluator += ", the judge that compared the most pairs," if judge and len(found.judges) > 1 else ""
    strengths = standings.overall.strengths
    if strengths.reason:
        return f"The preferences from {evaluator} gave no Bradley-Terry strengths: {strengths.reason}."
    told = [f"{figure(elo(strengths.by_system[name]), 'elo')} for {name}" for name in standings.overall.order]
    return f"On the Elo scale, the Bradley-Terry strength from {evaluator} {was(told)}."
