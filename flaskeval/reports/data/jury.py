"""A jury on a table of scores, whether a file or a study filled it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from flaskeval.reports.data.filters import rows_kept, with_rows
from flaskeval.reports.data.inputs import DataOrigin
from flaskeval.reports.data.preferences import VerdictTable, scores_in
from flaskeval.reports.data.scales import with_scales_of
from flaskeval.reports.data.scores import CodedColumn, RaterInfo, ScoreTable, rater_order, scores_csv
from flaskeval.reports.data.units import Units
from flaskeval.statistics import JuryFit, cross_fit_jury
from flaskeval.statistics.arrays import Floats
from metadata.lib.errors import Problem, Refused

JURY = "jury"  # The name of a file's.


def jury_on(units: Units, members: Sequence[str], scale: range | None) -> tuple[JuryFit, Floats]:
    """The jury of those judges, and its score for each unit on the skill's own scale, or NaN.

    `scale` is the one that all skills are declared to share.
    """
    names, learned = units.table.skill.names, ~np.isnan(units.comparable_human)
    human = np.where(units.shared.units_once(learned), units.scales.unpooled(units.human), np.nan)
    scales = dict(units.scales.by_skill) if units.scales else dict.fromkeys(names, scale) if scale else None
    kept = np.array([not scales or name in scales for name in names], dtype=bool)[units.skill]
    scores = np.full(len(units), np.nan)
    jury, scores[kept] = cross_fit_jury(
        human[kept],
        {name: given[kept] for name, given in members_scores(units, members).items()},
        np.array(names)[units.skill[kept]],
        units.instance[kept],
        scales=scales,
        own_scale=[name for name in members if name not in units.on_scale],
    )
    return jury, scores


def members_scores(units: Units, members: Sequence[str]) -> dict[str, Floats]:
    """As the judges gave them, which is how `JuryFit.predict` takes them."""
    given = {name: units.judges[name] for name in members if name in units.judges}
    return {name: units.scales.unpooled(each) if name in units.on_scale else each for name, each in given.items()}


def with_jury(table: VerdictTable, origin: DataOrigin, chosen: Sequence[str]) -> tuple[ScoreTable, DataOrigin]:
    """A file's table with one more judge: the jury of the `chosen` judges, or of all."""
    if not isinstance(table, ScoreTable):
        hint = "Leave out the jury: the report corrects each judge's win rates by the labelers' preferences."
        raise Refused(Problem("A jury weighs scores, and these are preferences.", hint, origin.name))
    if JURY in origin.judging.juries:
        table = with_rows(table, table.rater.where(lambda rater: rater != ("judge", JURY)))
        origin = replace(origin, notes=[*origin.notes, f"The file's own '{JURY}' gave way to the one fitted here."])
    if any(rater.name == JURY for rater in table.raters):
        message = f"A rater is already called '{JURY}', which is the name that a jury gets."
        raise Refused(Problem(message, "Rename that rater, or leave out the jury.", origin.name))
    if chosen := [name for name in chosen if name != JURY]:
        rows_kept(table, {"judge": chosen})  # It refuses an unknown name.
    judges = (each.name for each in table.raters if each.kind == "judge" and not each.is_jury)
    members = [name for name in judges if name in chosen or not chosen]
    if not members:
        hint = "Say which raters are judges: write judge in a column named kind, or name them (--as-judge)."
        raise Refused(Problem("A jury is made from judges' scores, and there are none.", hint, origin.name))
    scaled = with_scales_of(table, origin)
    units = Units(table, 0, scaled)
    jury, scores = jury_on(units, members, scaled.scale)
    settings = {
        "weights": ", ".join(f"{name} {weight:.3g}" for name, weight in jury.weights.items()),
        "offsets": ", ".join(f"{skill} {offset:+z.2f}".strip() for skill, offset in jury.offsets.items()),
    }
    judging = replace(origin.judging, juries=origin.judging.juries | {JURY: members})
    return _with_scores(units, members, scores), replace(origin, judging=judging, judge_settings={JURY: settings})


def jury_scores_csv(table: VerdictTable, origin: DataOrigin) -> Iterator[str]:
    scores = scores_in(table)
    own = with_rows(scores, scores.rater.where(lambda rater: rater == ("judge", JURY)))
    return scores_csv(replace(own, attributes={}), origin.scale, origin.scales)


def _with_scores(units: Units, members: list[str], scores: Floats) -> ScoreTable:
    """Each of the jury's rows starts as a member's row on that unit."""
    table, size = units.table, len(units.table.score)
    rows = np.flatnonzero(
        np.any([units.judge_rows[name] for name in members], axis=0) & ~np.isnan(scores)[units.of_row]
    )
    # A unit is a copy only if it is one for every member. The other keys make the choice the same in any order of rows.
    keys = table.run, table.subquestion, table.rater, table.scored_as or table.rater
    rows = rows[np.lexsort([key.codes[rows] for key in keys])]
    rows = rows[np.unique(units.of_row[rows], return_index=True)[1]]
    taken = np.concatenate([np.arange(size), rows])
    is_new, unknown = np.arange(len(taken)) >= size, np.full(len(rows), np.nan)

    def filled(column: CodedColumn, value: Any, order: Any = None) -> CodedColumn:
        return column.take(taken).replaced(is_new, [value]).sorted(order)

    rater = filled(table.rater, ("judge", JURY), rater_order)
    is_simulated = any(each.simulated for each in table.raters if each.kind == "human" or each.name in members)
    jury = RaterInfo(JURY, "judge", is_simulated, is_jury=True)
    known = {(each.kind, each.name): each for each in (*table.raters, jury)}
    return replace(
        table,
        **{name: getattr(table, name).take(taken) for name in ("instance", "system", "skill")},
        seconds=np.append(table.seconds, unknown),
        time=np.append(table.time, unknown),
        chance=np.append(table.chance, unknown),
        unreadable=np.append(table.unreadable, unknown),
        subquestion=filled(table.subquestion, ""),
        rater=rater,
        run=filled(table.run, 1),
        score=np.append(table.score, scores[units.of_row[rows]]),
        words=table.words[taken],
        raters=[known[each] for each in rater.names],
        attributes={name: filled(column, "") for name, column in table.attributes.items()},  # So it goes with its unit.
        scored_as=table.scored_as and table.scored_as.take(taken),
        history={name: column.take(taken) for name, column in table.history.items()},
        parts={name: column.take(taken) for name, column in table.parts.items()},
    )
