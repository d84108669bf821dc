"""The labelers' agreement in each round, pilots included."""

from collections import defaultdict
from statistics import fmean

from annotation.models import Rater, Round, Score, Study
from annotation.panel.status import real_draws
from flaskeval.agreement import Agreement, alpha


def alpha_by_round(study: Study) -> dict[int, Agreement]:
    """By round id, for rounds with scores. An imported score belongs to the real round that drew its unit, if any."""
    systems = defaultdict(list)
    for round_id, system in Round.systems.through.objects.filter(round__study=study).values_list("round", "system"):
        systems[round_id].append(system)
    drawn_in = {
        (criterion, system): round_id
        for round_id, criteria in real_draws(study).values_list("round", "criterion_ids")
        for criterion in criteria
        for system in systems[round_id]
    }
    scores = Score.objects.filter(
        rater__study=study,
        rater__kind=Rater.Kind.HUMAN,
        rater__excluded_reason="",
        lost_slot=False,
        criterion__item__retired=False,
        value__isnull=False,
    ).values_list(
        "assignment__draw__round", "criterion__item__instance__key", "criterion", "response__system", "rater", "value"
    )
    given: dict[int, dict[tuple[str, str, int], list[float]]] = defaultdict(lambda: defaultdict(list))
    for own_round, instance, criterion, system, rater, value in scores:
        if (found := own_round or drawn_in.get((criterion, system))) and value is not None:
            given[found][instance, f"{criterion}:{system}", rater].append(value)
    return {
        round_id: alpha(
            units=[unit for _, unit, _ in runs],
            scores=[round(fmean(values), 9) for values in runs.values()],
            instances=[instance for instance, _, _ in runs],
        )
        for round_id, runs in given.items()
    }
