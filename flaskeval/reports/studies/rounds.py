"""The labelers' agreement in each round, pilots included."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np

from annotation.models import Rater, Round, Study
from annotation.panel.status import real_draws
from annotation.verdicts import kind_of
from flaskeval.agreement import Agreement, VerdictAgreement, alpha, verdict_agreement
from flaskeval.agreement.contests import SHARES


def alpha_by_round(study: Study) -> dict[int, Agreement | VerdictAgreement]:
    """By round id, for every round. An imported verdict belongs to the real round that drew its unit, if any."""
    given: dict[int, dict[tuple[str, str, int], list[float]]] = defaultdict(lambda: defaultdict(list))
    for round_id, voice, value in _verdicts(study):
        given[round_id][voice].append(value)
    empty = VerdictAgreement.undefined("no preferences yet") if study.compares else Agreement.undefined("no scores yet")
    found = dict.fromkeys(study.rounds.values_list("pk", flat=True), empty)
    for round_id, runs in given.items():
        instances, units, _ = zip(*runs, strict=True)
        means = np.array([round(fmean(values), 9) for values in runs.values()])
        if study.compares:
            found[round_id] = verdict_agreement(units, (1 + np.sign(means - 0.5)) / 2, instances)
        else:
            found[round_id] = alpha(units, means, instances)
    return found


def _verdicts(study: Study) -> Iterator[tuple[int, tuple[str, str, int], float]]:
    """Each one's round; its instance, unit and rater; and its score, or the first response's share of the win."""
    kind, drawn_in = kind_of(study), _drawn_in(study)
    responses = ("pair__response_a", "pair__response_b") if study.compares else ("response",)
    rows: Any = kind.model.objects.filter(
        rater__study=study,
        rater__kind=Rater.Kind.HUMAN,
        rater__excluded_reason="",
        lost_slot=False,
        criterion__item__retired=False,
    ).values_list(
        *("assignment__draw__round", "criterion__item__instance__key", "criterion", "rater", kind.value),
        *(f"{response}__system" for response in responses),
    )
    for own_round, instance, criterion, rater, value, *systems in rows:
        rounds = [drawn_in.get((criterion, system), 0) for system in systems]
        # A pair with a system that came later belongs to that system's round.
        if (found := own_round or (min(rounds) and max(rounds))) and value is not None:
            unit = ":".join(map(str, (criterion, *systems)))
            yield found, (instance, unit, rater), SHARES[value] if study.compares else value


def _drawn_in(study: Study) -> dict[tuple[int, int], int]:
    """The real round that drew each criterion for each system."""
    systems = defaultdict(list)
    for round_id, system in Round.systems.through.objects.filter(round__study=study).values_list("round", "system"):
        systems[round_id].append(system)
    return {
        (criterion, system): round_id
        for round_id, criteria in real_draws(study).values_list("round", "criterion_ids")
        for criterion in criteria
        for system in systems[round_id]
    }
