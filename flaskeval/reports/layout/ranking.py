"""One evaluator's ranking, each system's weakest skills, and the paired differences."""

from dataclasses import replace

from flaskeval.agreement import Estimate
from flaskeval.agreement.estimate import FEWEST_INSTANCES
from flaskeval.reports.figures.ranking import MOST_RANKED
from flaskeval.reports.layout.phrases import excludes_zero, some_of, stated
from flaskeval.reports.layout.profiles import Evaluator
from flaskeval.reports.results.systems import Ranking
from flaskeval.reports.tables import AnyChart, Cell, Chart, Panel, Part, Row, Table


def ranking_part(evaluator: Evaluator, ranking: Ranking) -> Part:
    columns = ["Overall", "Possible ranks", "Instances", "Weakest skills"]
    shown = [True, len(ranking.standings) > 1, ranking.is_uneven, any(ranking.weakest.values())]
    rows = []
    for system in [*ranking.standings, *ranking.unranked]:
        scope, standing = replace(evaluator.scope, system=system), ranking.standings.get(system)
        ranks = " to ".join(map(str, sorted({standing.best, standing.worst}))) if standing else ""
        cells = [
            evaluator.cell(system),
            Cell.words("possible_ranks", scope, ranks),
            Cell.count("scored_instances", scope, ranking.instances[system]),
            Cell.words("weakest_skills", scope, _weakest(evaluator, system, ranking.weakest[system])),
        ]
        rows.append(Row(system, [cell for cell, wanted in zip(cells, shown, strict=True) if wanted]))
    columns = [name for name, wanted in zip(columns, shown, strict=True) if wanted]
    table = Table(f"Ranking from {evaluator.name}", "System", columns, rows)
    points = [Row(row.label, row.cells[:1]) for row in rows]
    chart = Chart(f"Overall score from {evaluator.name}.", [Panel("", points)])
    charts: list[AnyChart] = [chart] if len(ranking.standings) > 1 else []
    notes = _thin_skills(evaluator, ranking)
    if ranking.standings and ranking.unranked:
        notes.append(f"Only the {MOST_RANKED} highest systems are compared. Filter by system to compare others.")
    if reversed_pairs := [
        f"{pair.second} beats {pair.first}"
        for pair in ranking.pairs
        if pair.is_real and (pair.difference.value or 0) < 0
    ]:
        notes.append(
            f"On their shared instances {some_of(reversed_pairs)}, against the order of the overall scores, which "
            "weigh every skill alike and use all of a system's instances."
        )
    return Part([table], charts=charts, notes=notes)


def _thin_skills(evaluator: Evaluator, ranking: Ranking) -> list[str]:
    """Resampling cannot show how uncertain the mean of one or two instances is, and the overall score inherits that."""
    scores = evaluator.scores
    thin = [
        system
        for system in ranking.standings
        if scores.by_system[system].overall.low is not None
        and any(
            found.instances < FEWEST_INSTANCES and skill not in scores.unshared_skills
            for skill, found in scores.by_system[system].by["skill"].items()
        )
    ]
    note = (
        f"The overall interval is likely too narrow for {some_of(thin)}: the score gives full weight to a skill "
        f"with fewer than {FEWEST_INSTANCES} instances."
    )
    return [note] if thin else []


def _weakest(evaluator: Evaluator, system: str, skills: list[str]) -> str:
    cells = {skill: evaluator.cell(system, "skill", skill) for skill in skills}
    return ", ".join(f"{skill} {cell.value}{cell.mark}" for skill, cell in cells.items())


def pairs_parts(evaluator: Evaluator, ranking: Ranking) -> list[Part]:
    rows = []
    for pair in ranking.pairs:
        scope, found = replace(evaluator.scope, system=pair.first, other_system=pair.second), pair.difference
        untested = f"a test needs at least {FEWEST_INSTANCES} shared instances" if pair.adjusted is None else ""
        p = Estimate(pair.adjusted, reason=untested, units=found.units, instances=found.instances)
        cells = [
            Cell.count("paired_instances", scope, found.instances),
            Cell("paired_difference", scope, found, "difference"),
            Cell("p_holm", scope, p, "p"),
            Cell.words("real_gap", scope, "" if untested else "yes" if pair.is_real else "no"),
        ]
        rows.append(Row(f"{pair.first} minus {pair.second}", cells))
    title = f"Paired differences from {evaluator.name}"
    table = Table(title, "Pair", ["Instances", "Difference", "p (Holm)", "Real gap"], rows)
    note = (
        "A difference is the mean over the instances that the pair shares, so it need not equal the gap in overall "
        "scores. Its interval is for that pair alone, and can exclude 0 where the corrected p finds no real gap."
    )
    return [Part([table], title, notes=[note])] if rows else []


def ranking_sentences(evaluator: Evaluator, ranking: Ranking) -> list[str]:
    if not ranking.standings:
        return [f"The systems cannot be ranked: no skill has scores from {evaluator.name} for all of them."]
    top, *rest = ranking.standings
    score = stated(evaluator.cell(top).estimate, "score")
    pairs = [ranking.between(top, other) for other in rest]
    level = [pair.second for pair in pairs if not (pair.is_real and (pair.difference.value or 0) > 0)]
    highest = "shares the highest" if rest and ranking.standings[rest[0]].rank == 1 else "has the highest"
    if not rest:
        verdict = f"{top} scores {score}"
    elif all(pair.adjusted is None for pair in pairs):
        verdict = f"{top} {highest} score, {score}, on too few shared instances to test any gap"
    elif level:
        verdict = f"{top} {highest} score, {score}, but is not shown to be better than {some_of(level)}"
    else:
        others = "every other system" if len(rest) > 1 else rest[0]
        verdict = f"{top} is best, at {score}, with a real lead over {others}"
    remarks = []
    skill_scores = {round(each.value or 0, 9) for each in evaluator.scores.by_system[top].by["skill"].values()}
    if (weakest := ranking.weakest[top]) and len(skill_scores) > 1:
        found = evaluator.cell(top, "skill", weakest[0]).estimate
        few = f" on only {found.instances} instance{'s' * (found.instances > 1)}" * found.small
        remarks.append(f"weakest skill is {weakest[0]}, at {stated(found, 'score')}{few}")
    gaps = evaluator.scores.subset_gaps[top]
    drops = {name: found.value or 0 for name, found in gaps.items() if excludes_zero(found) and (found.value or 0) < 0}
    if drops:
        subset = min(drops, key=drops.__getitem__)
        remarks.append(f"score on the subset {subset} is {stated(gaps[subset], 'difference')} against the rest")
    return [
        f"By the scores from {evaluator.name}, {verdict}.",
        *([f"Its {', and its '.join(remarks)}."] * bool(remarks)),
    ]
