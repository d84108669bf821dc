"""The paragraph for a paper's methods section. Each sentence appears only if the study's data bears it out."""

from flaskeval.cards import people
from flaskeval.cards.card import listed, sentences, span
from flaskeval.cards.evidence import Evidence
from flaskeval.cards.judges import checks, juries, scoring_models, with_reach
from flaskeval.cards.masking import masking
from flaskeval.statistics.jury import FOLDS
from judging.judges.queries import protocol_in_words
from judging.models import Judge, Jury, Run
from metadata.lib.wording import counted


def methods_paragraph(evidence: Evidence) -> str:
    if not evidence.people and not evidence.judges:
        return sentences(
            _design(evidence, "We plan to evaluate"), f"No {evidence.nouns} count yet.", people.exclusions(evidence)
        )
    figures = evidence.headlines
    return sentences(
        _simulated(evidence),
        _design(evidence, "We evaluated"),
        _labelers(evidence),
        *evidence.departures,
        _quarantine(evidence),
        _judges(evidence),
        masking(evidence),
        *figures,
        any("% CI" in headline for headline in figures) and evidence.intervals(),
    )


def _simulated(evidence: Evidence) -> str:
    if not evidence.people.simulated and not evidence.judges.simulated:
        return ""
    if evidence.has_real_people or evidence.judges.here or evidence.judges.imported:
        return f"Some {evidence.nouns} in this study are simulated, and figures that rest on them are not findings."
    return f"All {evidence.nouns} in this study are simulated, so its figures are not findings."


def _design(evidence: Evidence, opening: str) -> str:
    study = evidence.study
    systems = [s for s in evidence.systems if s.pk in evidence.scored_systems] or evidence.systems
    names = listed(f"{system} version {system.version}" if system.version else system for system in systems)
    scored = len(evidence.scored_items)
    reach = (f"{scored:,} of " if 0 < scored < evidence.instances else "") + counted(evidence.instances, "instance")
    what = f"{opening} {counted(len(systems), 'system')} ({names}) on {reach} from the dataset {study.dataset}."
    by_turn = (
        "Each turn of a conversation was rated on its own, shown with all that came before it and nothing after; "
        "intervals treat the turns of one conversation as one instance."
    )
    samples = "Where a system answered an instance several times, its score there is the mean over those samples."
    return sentences(what, evidence.design(), study.by_turn and by_turn, study.has_samples and samples)


def _labelers(evidence: Evidence) -> str:
    here, imported, simulated = evidence.people.here, evidence.people.imported, evidence.people.simulated
    noun, nouns = evidence.noun, evidence.nouns
    told: list[object] = []
    if here:
        told += [
            f"A panel of {counted(len(here.raters), 'labeler')} gave {counted(here.scores, noun)} in flaskeval.",
            evidence.methods_give_labelers_task and evidence.labelers_task(),
            people.sample(evidence),
            people.blinding(evidence),
            "Responses appeared in random order.",
            people.calibration(evidence),
            people.rounds(evidence, people.Purpose.PILOT) and f"Pilot {nouns} were not analysed.",
        ]
    if imported:
        told.append(
            f"We imported {counted(imported.scores, 'further ' * bool(here) + f'human {noun}')} on "
            f"{counted(len(imported.items), 'instance')}, collected elsewhere and recorded under "
            f"{counted(len(imported.raters), 'rater name')}"
            + ("; the procedure above does not apply to them." if here else ".")
        )
    if simulated:
        told.append(
            f"{nouns.capitalize()} for {counted(len(simulated.raters), 'labeler')} on "
            f"{counted(len(simulated.items), 'instance')} were simulated."
        )
    if evidence.people:
        told.append(f"Each labeled {evidence.unit()} had {span(*evidence.labelers_per_unit, noun)}.")
    return sentences(*told, people.exclusions(evidence))


def _quarantine(evidence: Evidence) -> str:
    if not (count := evidence.study.items.exclude(quarantine_reason="").count()):
        return ""
    return f"We quarantined {counted(count, 'instance')} during the study, and left out any {evidence.nouns} given."


def _judges(evidence: Evidence) -> str:
    imported, simulated = evidence.judges.imported.raters, evidence.judges.simulated.raters
    models, computed = scoring_models(evidence), checks(evidence)
    failed = evidence.report.origin.failed_calls
    partial = [rater for rater in [*imported, *computed] if not evidence.covers_all(rater.pk)]
    dropped = len(evidence.report.origin.judging.excluded) + evidence.study.judges_deleted
    nouns = evidence.nouns
    return sentences(
        *(_model(evidence, judge) for judge in models),
        models and evidence.judges_task,
        failed and f"Calls that failed gave no {evidence.noun} and were left out.",
        computed and f"We computed {listed(computed)} as a baseline.",
        imported
        and f"The {nouns} of {counted(len(imported), 'automatic judge')} ({listed(imported)}) were produced elsewhere "
        "and imported.",
        *(_jury(jury) for jury in juries(evidence)),
        partial and f"Coverage was partial for {with_reach(evidence, partial)}.",
        simulated and f"The {nouns} of {counted(len(simulated), 'judge')} ({listed(simulated)}) were simulated.",
        dropped and f"We also tried {counted(dropped, 'judge')} that we then excluded or deleted.",
    )


def _jury(jury: Jury) -> str:
    made = f"The judge {jury} is a weighted sum of the scores of {listed(jury.members)} plus an offset for each skill"
    if not jury.learned_from:
        return f"{made}, fitted to the labels of another study."
    labeled = counted(len(jury.learned_from), "labeled instance")
    return f"{made}, fitted to {labeled}, which it scored by {FOLDS}-fold cross-fitting."


def _model(evidence: Evidence, judge: Judge) -> str:
    sent, protocol = judge.run.parameters, protocol_in_words(judge)
    settings = [
        f"model {listed(judge.run.answered_by) or judge.run.model}",
        f"temperature {sent['temperature']:g}" if "temperature" in sent else "the endpoint's default temperature",
        f"protocol: {protocol}",
    ]
    repeats = f", with {judge.repeats} repeats averaged" if judge.repeats > 1 else ""
    unfinished = "; its run did not finish" if judge.run.state != Run.State.FINISHED else ""
    reach = evidence.reach(judge.pk)
    return f"The judge {judge} ({'; '.join(settings)}) {evidence.scored} {reach}{repeats}{unfinished}."
