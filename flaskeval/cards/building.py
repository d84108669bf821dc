"""Puts a study's card together, part by part."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count, Max, Min
from django.utils import timezone

from annotation.models import Round, Study
from annotation.models.kinds import PREFERENCES, SCORES, VerdictKind
from annotation.responses import responses_of_study
from flaskeval.cards import judges, people, systems
from flaskeval.cards.card import Card, CardEntry, CardPart, lines, span
from flaskeval.cards.evidence import Evidence
from flaskeval.cards.methods import methods_paragraph
from flaskeval.cards.models import QUESTIONS, answers_of
from flaskeval.cards.preferences import PreferencesEvidence
from flaskeval.cards.scores import ScoresEvidence
from flaskeval.reports.report import program_version
from judging.judges.held_out import judges_tried
from metadata.datasets.reviewing import provenance
from metadata.lib.wording import counted
from metadata.models import Instance

EVIDENCE: dict[VerdictKind, type[Evidence]] = {SCORES: ScoresEvidence, PREFERENCES: PreferencesEvidence}
ABOUT_PEOPLE = ("recruitment", "pay")


def card_of(study: Study) -> Card:
    return card_from(EVIDENCE[study.kind](study))


def card_from(evidence: Evidence) -> Card:
    study, answers = evidence.study, answers_of(evidence.study)
    needless = {"imported"} if not evidence.has_imports else set()
    if not evidence.has_real_people:
        needless |= set(ABOUT_PEOPLE)
    if all(system.is_generated for system in evidence.systems):
        needless.add("system_prompts")

    def written(*keys: str) -> list[CardEntry]:
        asked = [key for key in keys if key not in needless or answers.get(key)]
        labels = {key: QUESTIONS[key].label.replace("scores", evidence.nouns) for key in asked}
        return [CardEntry(label, answers.get(key, ""), by_researcher=True) for key, label in labels.items()]

    evaluators = [*people.labeler_entries(evidence), *written("recruitment"), *judges.judge_entries(evidence)]
    conduct = [*written("team", "funding", "ethics", "pay"), *_conduct(evidence)]
    parts = [
        CardPart("objective", "Capability and objective", written("capability", "objective")),
        CardPart("task", "Task", [_task(evidence), *written("mode", "steps")]),
        CardPart("systems", "Evaluated systems", list(systems.system_entries(evidence))),
        CardPart(
            "inputs", "Inputs", [*_inputs(evidence), *systems.prompt_entries(evidence), *written("system_prompts")]
        ),
        CardPart("criteria", "Criteria", list(_criteria(evidence))),
        CardPart("evaluators", "Evaluators and their task", [*evaluators, *written("imported")]),
        CardPart("metrics", "Metrics and baselines", [*_metrics(evidence), *written("baselines")]),
        CardPart("analysis", "Analysis", [*_analysis(evidence), *written("plan", "limitations")]),
        CardPart("conduct", "Who ran it, ethics, pilots and ablations", conduct),
    ]
    made = f"Made by flaskeval {program_version()} on {timezone.now():%Y-%m-%d}."
    return Card(study.name, made, _warning(evidence), methods_paragraph(evidence), parts)


def _task(evidence: Evidence) -> CardEntry:
    held = responses_of_study(evidence.study)
    told = "One text response from each system to each instruction."
    if held.exclude(messages=None, instance__messages=None, instance__tools=None).exists():
        told = (
            "Each system's continuation of a conversation, with any tool calls, results and further turns. Raters here "
            "saw the messages and the tools on offer, without reasoning fields, speakers' names or providers' call ids."
        )
    if evidence.study.by_turn:
        told += " Each turn was rated on its own, with nothing of the later ones."
    if held.exclude(context=None).exists():
        told += " A response came with any passages that its system retrieved."
    return CardEntry(f"What is {evidence.scored}", told)


def _warning(evidence: Evidence) -> str:
    if count := evidence.people.simulated.scores + evidence.judges.simulated.scores:
        return (
            f"Simulated {evidence.nouns}: {count:,} of {evidence.counted.count():,} were generated, not given by a "
            "person or a model. Figures that rest on them are not findings."
        )
    return ""


def _inputs(evidence: Evidence) -> Iterator[CardEntry]:
    study, dataset = evidence.study, evidence.study.dataset
    instances = Instance.objects.filter(items__study=study, items__retired=False)
    scored = Instance.objects.filter(pk__in=evidence.counted.values("criterion__item__instance"))
    described, which = (scored, f"{evidence.scored} instances") if evidence.items_of else (instances, "study")
    tags = list(described.values_list("domains", "difficulty"))
    available = dataset.instances.current().count()
    retired = study.items.filter(retired=True, quarantine_reason="").count()
    quarantined = study.items.exclude(quarantine_reason="").count()
    yield CardEntry("Dataset", lines(dataset.name, dataset.description))
    yield CardEntry("Source", dataset.source)
    yield CardEntry("Licence", dataset.licence)
    size = lines(
        f"The study holds {evidence.instances:,} of the dataset's {counted(available, 'instance')}.",
        f"With {evidence.nouns}: {evidence.report.counts.instances:,}.",
        f"With a reference answer: {instances.exclude(reference='').count():,}.",
        retired and f"Corrected during the study, with their earlier {evidence.nouns} left out: {retired:,}.",
        quarantined and f"Quarantined during the study, with their {evidence.nouns} left out: {quarantined:,}.",
    )
    yield CardEntry("Size", size)
    yield CardEntry("Origin of the tags and references", lines(*provenance(instances).sentences))
    yield CardEntry(f"Domains of the {which}", _tally(Counter(domain for domains, _ in tags for domain in domains)))
    yield CardEntry(f"Difficulty of the {which}", _tally(Counter(f"level {level}" for _, level in tags if level)))
    if example := described.filter(sensitive=False).order_by("position").first():
        yield CardEntry(f"An instruction (id {example.key})", example.instruction, verbatim=True)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in sorted(counts.items()))


def _criteria(evidence: Evidence) -> Iterator[CardEntry]:
    rubric = evidence.study.rubric
    sizes = evidence.criteria.order_by().values("item").annotate(size=Count("pk")).aggregate(Min("size"), Max("size"))
    questions = span(sizes["size__min"] or 0, sizes["size__max"] or 0, "question")
    yield CardEntry(
        "Rubric",
        lines(
            f"{rubric.name}, version {rubric.version}: {evidence.answers()}.",
            f"An instance is {evidence.scored} on {questions}.",
            evidence.has_subquestions and "Subquestions that are particular to an instance stand in for a skill's own.",
            evidence.has_imports
            and f"Imported {evidence.nouns} were matched to it by skill: their raters may have read other wording.",
        ),
    )
    yield CardEntry("Skills", lines(*(f"{skill}: {skill.question}" for skill in evidence.skills)))
    yield evidence.answers_entry()


def _metrics(evidence: Evidence) -> Iterator[CardEntry]:
    yield CardEntry("Metrics", evidence.metrics())
    described = evidence.report.origin.judge_settings
    computed = [f"{check}: {described[check.name]['check']}." for check in judges.checks(evidence)]
    yield CardEntry("Baselines scored in flaskeval", lines(*computed) or "None.")


def _analysis(evidence: Evidence) -> Iterator[CardEntry]:
    report = evidence.report
    yield CardEntry("Headline figures", lines(*evidence.headlines) or f"No {evidence.nouns} count yet.")
    yield CardEntry("Intervals", evidence.intervals())
    yield CardEntry(
        f"{evidence.nouns.capitalize()} analysed",
        lines(
            f"{report.amount}.",
            evidence.not_applicable(),
            "Pilots, calibration, hidden checks and excluded raters never count.",
            report.origin.digest and f"Digest of the {evidence.nouns}: {report.origin.digest}",
        ),
    )
    tried = judges_tried(evidence.study).count() + evidence.study.judges_deleted
    if tried > 1 and evidence.people:
        yield CardEntry(
            "Judges tried", f"{tried} in this study. The best of several on the same {evidence.nouns} is flattered."
        )


def _conduct(evidence: Evidence) -> Iterator[CardEntry]:
    if evidence.has_real_people:
        yield from people.consent_entries(evidence)
    if evidence.people.here:
        dates = evidence.given_here.aggregate(first=Min("created_at"), last=Max("created_at"))
        worked = f"{evidence.nouns.capitalize()} were given from {dates['first']:%Y-%m-%d} to {dates['last']:%Y-%m-%d}."
        yield CardEntry("Rounds", lines(people.rounds(evidence, Round.Purpose.REAL), worked))
    if evidence.departures:
        yield CardEntry("Changes along the way", lines(*evidence.departures))
    yield CardEntry("Pilots", people.rounds(evidence, Round.Purpose.PILOT) or "None was run in flaskeval.")
    yield CardEntry("Ablations", judges.ablations(evidence) or "None was run in flaskeval.")
