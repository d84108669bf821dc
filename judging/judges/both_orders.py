"""A call that compares, beside the call that showed the same pair the other way round."""

from dataclasses import dataclass

from annotation.models import Winner
from judging.models import Call, OrderVerdict
from metadata.files.preferences import reconciled


@dataclass(frozen=True)
class ShownVerdict:
    """Winners are systems' names, or "Tie". All after `reasons` is blank until the other order has a verdict."""

    criterion: str
    here: str
    reasons: str
    other: str = ""
    together: str = ""
    confidence: str = ""
    tone: str = ""


def other_order_of(call: Call) -> Call | None:
    """The latest, since a failed one may have been tried again."""
    same_pair = Call.objects.filter(run=call.run_id, pair=call.pair_id, repeat=call.repeat)
    return same_pair.exclude(response=call.response_id).order_by("pk").last()


def verdicts_of(call: Call) -> list[ShownVerdict]:
    if (pair := call.pair) is None:
        return []
    name = {"a": pair.response_a.system.name, "b": pair.response_b.system.name, "tie": "Tie"}
    rows = OrderVerdict.objects.filter(judge__run=call.run_id, pair=pair, repeat=call.repeat)
    others = dict(rows.exclude(a_first=call.a_first).values_list("criterion", "winner"))
    shown = []
    for row in rows.filter(a_first=call.a_first).select_related("criterion__skill").order_by("criterion"):
        other = others.get(row.criterion_id)
        both = (name[other], name[reconciled(row.winner, other)], *_confidence(row.winner, other)) if other else ()
        criterion = row.criterion.subquestion or row.criterion.skill.name
        shown.append(ShownVerdict(criterion, name[row.winner], row.reasons, *both))
    return shown


def _confidence(one: str, other: str) -> tuple[str, str]:
    if one == other:
        return "Confident", "success"
    return ("Less confident", "") if Winner.TIE in (one, other) else ("Flip", "warning")
