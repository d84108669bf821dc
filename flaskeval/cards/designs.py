"""Where the designs of several studies differ, and so whether their figures can be compared."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from annotation.models import Rater, Round
from flaskeval.cards import people
from flaskeval.cards.card import lines, listed, span
from flaskeval.cards.evidence import Evidence
from flaskeval.cards.masking import masking
from flaskeval.reports.data.study.blindness import sighted_labelers
from judging.judges.lineage import content_digest, digest_of, version_of
from metadata.conversations.messages import Question
from metadata.lib.wording import counted

Status = Literal["same", "differs", "not recorded", ""]  # Blank where a study has nothing to compare.


class StudyDesign:
    """What one study did, in terms that mean the same in any other. Instances go by their content, not their ids."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.study = evidence, evidence.study
        fields = [f"instance__{name}" for name in ("reference", "tools", *Question._fields)]
        rows = self.study.items.filter(retired=False).values_list("pk", *fields).iterator()
        self.digests = {
            item: digest_of([content_digest(Question(*question)), reference, tools])
            for item, reference, tools, *question in rows
        }
        self.instances = frozenset(self.digests.values())
        sources = evidence.people
        self.labeled = self._among(sources.here.items | sources.imported.items | sources.simulated.items)
        self.labelers = {*sources.here.raters, *sources.imported.raters, *sources.simulated.raters}
        self.is_recorded = not (sources.imported or sources.simulated)  # How its labelers worked.
        self.judges = [
            each for each in evidence.raters if each.kind == Rater.Kind.JUDGE and each.pk in evidence.items_of
        ]
        self.versions = {judge: "" if judge.simulated else version_of(judge) for judge in self.judges}

    def _among(self, items: Iterable[int]) -> frozenset[str]:
        return frozenset(self.digests[item] for item in items if item in self.digests)

    def judged_by(self, judge: Rater) -> frozenset[str]:
        return self._among(self.evidence.items_of[judge.pk])

    @cached_property
    def questions(self) -> frozenset[tuple[str, str, str]]:
        rows = self.evidence.criteria.values_list("item", "skill__name", "subquestion").iterator()
        return frozenset((self.digests[item], *asked) for item, *asked in rows if item in self.digests)  # type: ignore[misc]


class Fact(NamedTuple):
    text: str
    value: Hashable  # What is compared. None if the records do not say.


def _unit(design: StudyDesign, _: Sequence[StudyDesign]) -> Fact:
    study = design.study
    most = study.pairs_per_instance
    text = lines(f"{study.get_asks_display()}.", study.by_turn and "Each turn on its own.")
    return Fact(
        lines(text, most and f"At most {counted(most, 'pair')} of an instance."), (study.asks, study.unit, most)
    )


def _rubric(design: StudyDesign, designs: Sequence[StudyDesign]) -> Fact:
    def wording(of: StudyDesign) -> set[tuple[str, ...]]:
        # A study that compares shows no levels.
        return {(s.name, s.question, *(() if of.study.compares else s.levels)) for s in of.evidence.skills}

    rubric, own = design.study.rubric, wording(design)
    apart = sorted(name for name, *_ in own.difference(set.intersection(*map(wording, designs))))
    shared = frozenset.intersection(*(each.instances for each in designs))
    asked = [{question for question in each.questions if question[0] in shared} for each in (design, *designs)]
    retagged = {digest for digest, *_ in set.union(*asked) - set.intersection(*asked)}
    text = lines(
        f"{rubric.name}, version {rubric.version}: {counted(len(own), 'skill')}.",
        apart and f"Not in every study, or not in these words: {listed(apart)}.",
        retagged and f"The skills or subquestions differ on {counted(len(retagged), 'shared instance')}.",
    )
    return Fact(text, (frozenset(own), frozenset(asked[0])))


def _scale(design: StudyDesign, designs: Sequence[StudyDesign]) -> Fact:
    """Which skills are asked is the rubric's matter, so only the shared ones count, if there are any."""
    scales = {} if design.study.compares else {skill.name: skill.scale for skill in design.evidence.skills}
    shared = set(scales).intersection(*({skill.name for skill in each.evidence.skills} for each in designs))
    value = frozenset((name if shared else "", scales[name]) for name in shared or scales)
    answers = design.evidence.answers()
    return Fact(f"{answers[0].upper()}{answers[1:]}.", value)


def _in_all(own: Collection[object], sets: Iterable[Collection[object]]) -> str:
    shared = len(set(own).intersection(*sets))
    return "" if shared == len(own) else f"In every study: {shared:,} of them."


def _instances(design: StudyDesign, designs: Sequence[StudyDesign]) -> Fact:
    text = f"{counted(design.evidence.instances, 'instance')} of {design.study.dataset}."
    return Fact(lines(text, _in_all(design.instances, (each.instances for each in designs))), design.instances)


def _systems(design: StudyDesign, _: Sequence[StudyDesign]) -> Fact:
    evidence = design.evidence
    names = sorted(system.name for system in evidence.systems if system.pk in evidence.scored_systems)
    return Fact(listed(names) or f"None is {evidence.scored} yet.", tuple(names))


def _sample(design: StudyDesign, designs: Sequence[StudyDesign]) -> Fact:
    text = lines(
        f"{counted(len(design.labeled), 'labeled instance')}.",
        _in_all(design.labeled, (each.labeled for each in designs if each.labelers)),
        design.is_recorded and people.sample(design.evidence),
    )
    return Fact(text, design.labeled)


def _panel(design: StudyDesign, designs: Sequence[StudyDesign]) -> Fact:
    if not design.is_recorded:
        return Fact(f"{counted(len(design.labelers), 'rater name')}, which need not stand for the same people.", None)

    def accounts(of: StudyDesign) -> frozenset[object]:
        return frozenset(rater.user_id or ("rater", rater.pk) for rater in of.labelers)

    own = accounts(design)
    shared = len(own.intersection(*(accounts(each) for each in designs if each.is_recorded and each.labelers)))
    told = shared < len(own) and f"On every recorded panel: {shared:,} of them."
    return Fact(lines(f"{counted(len(own), 'labeler')}.", told), own)


def _overlap(design: StudyDesign, _: Sequence[StudyDesign]) -> Fact:
    evidence = design.evidence
    given = f"A labeled {evidence.unit()} has {span(*evidence.labelers_per_unit, evidence.noun)}."
    rule = design.is_recorded and f"The panel's latest rule is {evidence.panel.labelers_in_words}."
    fewest, most = evidence.labelers_per_unit
    return Fact(lines(given, rule), (fewest, most, evidence.panel.overlap if fewest < most else 1))


def _guidelines(design: StudyDesign, designs: Sequence[StudyDesign]) -> Fact:
    def texts(of: StudyDesign) -> frozenset[str]:
        rounds = [each for each in of.evidence.worked_rounds if each.purpose == Round.Purpose.REAL]
        later = [of.evidence.panel.guidelines] if any(each.revised_midway for each in rounds) else []
        return frozenset(" ".join(text.split()) for text in [*(each.guidelines for each in rounds), *later])

    own = texts(design)
    if not design.is_recorded:
        return Fact("Not recorded.", None)
    if not any(own):
        return Fact("None.", frozenset([""]))
    alike = [other.study.name for other in designs if other is not design and texts(other) == own]
    told = f"{counted(len(min(own, key=len).split()), 'word')}." if len(own) == 1 else "They changed during the study."
    return Fact(lines(told, f"The same text as in {listed(alike)}." if alike else "No other study has this text."), own)


def _blinding(design: StudyDesign, _: Sequence[StudyDesign]) -> Fact:
    if not design.is_recorded:
        return Fact("Not recorded.", None)
    evidence = design.evidence
    is_sighted = not design.labelers.isdisjoint(sighted_labelers(design.study))
    has_names = any(leak.unmasked for leak in evidence.leaks)
    return Fact(lines(people.blinding(evidence), masking(evidence)), (is_sighted, has_names))


def _judges(design: StudyDesign, _: Sequence[StudyDesign]) -> Fact:
    told = (
        f"{judge}: {f'version {version}' if version else 'version not recorded'}, on {design.evidence.reach(judge.pk)}."
        for judge, version in design.versions.items()
    )
    versions = frozenset(design.versions.values())
    return Fact(lines(*told), None if "" in versions else versions)


class Aspect(NamedTuple):
    label: str
    fact: Callable[[StudyDesign, Sequence[StudyDesign]], Fact]
    of: Literal["all", "labelers", "judges"] = "all"
    is_decisive: bool = False  # If it differs, the figures are of different things.
    effect: str = ""  # What else a difference does.


ASPECTS = [
    Aspect("Unit", _unit, is_decisive=True),
    Aspect("Rubric", _rubric, is_decisive=True),
    Aspect("Scale", _scale, is_decisive=True),
    Aspect("Instances", _instances, is_decisive=True),
    Aspect("Systems", _systems, effect="agreement, correlations and win rates depend on which systems are rated"),
    Aspect("Sample", _sample, "labelers", effect="some of a gap may come from which instances were labeled"),
    Aspect("Panel", _panel, "labelers", effect="some people are stricter than others"),
    Aspect("Overlap", _overlap, "labelers", effect="a mean of more labelers is steadier, so judges follow it better"),
    Aspect("Guidelines", _guidelines, "labelers", effect="they change how the rubric is read"),
    Aspect("Blinding", _blinding, "labelers", effect="knowing the system can sway a labeler"),
    Aspect("Judge version", _judges, "judges"),
]


@dataclass(frozen=True)
class ComparisonRow:
    label: str
    cells: list[str]  # One for each study.
    status: Status = ""


@dataclass(frozen=True)
class Verdict:
    figures: str
    comparable: Literal["yes", "with care", "no"]
    reasons: list[str]


def design_rows(designs: Sequence[StudyDesign]) -> list[ComparisonRow]:
    rows = []
    for aspect in ASPECTS:
        facts = [
            aspect.fact(each, designs) if aspect.of == "all" or getattr(each, aspect.of) else None for each in designs
        ]
        if any(facts):
            values = {fact.value for fact in facts if fact}
            status: Status = "differs" if len(values - {None}) > 1 else "not recorded" if None in values else "same"
            cells = [fact.text if fact else f"No {aspect.of} have rated yet." for fact in facts]
            rows.append(ComparisonRow(aspect.label, cells, status if all(facts) else ""))
    return rows


def verdicts(designs: Sequence[StudyDesign], rows: Sequence[ComparisonRow]) -> list[Verdict]:
    """On the labelers' figures, and on the judges' if any study has some."""
    status = {row.label: row.status for row in rows}
    differing = [aspect for aspect in ASPECTS if status.get(aspect.label) == "differs"]
    decisive = [aspect.label.lower() for aspect in differing if aspect.is_decisive]
    found = []
    for raters in ("labelers", "judges"):
        without = [each.study.name for each in designs if not getattr(each, raters)]
        if raters == "judges" and len(without) == len(designs):
            continue
        bars = [f"The studies differ in {listed(decisive)}, so they measure different things."] if decisive else []
        cautions = [
            f"They differ in {a.label.lower()}: {a.effect}." for a in differing if a.effect and a.of in ("all", raters)
        ]
        notes: list[str] = []
        if simulated := [d.study.name for d in designs if any(rater.simulated for rater in getattr(d, raters))]:
            cautions.append(f"Some are simulated in {listed(simulated)}, and are not findings.")
        if without:
            bars.append(f"No {raters} have rated in {listed(without)}.")
        elif raters == "labelers":
            if unknown := [a.label.lower() for a in ASPECTS if a.of == raters and status[a.label] == "not recorded"]:
                cautions.append(f"The records cannot show that these are the same: {listed(unknown)}.")
        elif not bars:
            bars, doubts, notes = _on_judges(designs)
            cautions += doubts
        comparable: Literal["yes", "with care", "no"] = "no" if bars else "with care" if cautions else "yes"
        reasons = bars or [*notes, *cautions] or ["Nothing that bears on them differs."]
        found.append(Verdict(f"The {raters}' figures", comparable, reasons))
    return found


def _on_judges(designs: Sequence[StudyDesign]) -> tuple[list[str], list[str], list[str]]:
    """What bars a comparison, what calls for care, and which judges it is about. An imported one goes by its name."""
    own = [{(version, "" if version else judge.name): judge for judge, version in d.versions.items()} for d in designs]
    shared = sorted(set(own[0]).intersection(*own))
    if not shared:
        return ["No judge has the same version in every study, so a gap may be the judges' own."], [], []
    cautions, names, uneven, unrecorded = [], [], [], []
    for key in shared:
        names.append(name := " = ".join(dict.fromkeys(judges[key].name for judges in own)))
        if not key[0]:
            unrecorded.append(name)
        if len({design.judged_by(judges[key]) for design, judges in zip(designs, own, strict=True)}) > 1:
            uneven.append(name)
    if uneven:
        cautions.append(f"{listed(uneven)} did not rate the same instances in every study.")
    if unrecorded:
        cautions.append(f"The model and prompt of {listed(unrecorded)} are not recorded, so only the name is the same.")
    if any(len(judges) > len(shared) for judges in own):
        cautions.insert(0, "The other judges are not in every study.")
    note = f"This holds for the ratings of {listed(names)}. Agreement with labelers also needs the labelers' figures."
    return [], cautions, [note]
