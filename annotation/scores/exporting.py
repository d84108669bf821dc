"""A study's scores as the scores table."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from annotation.models import Score, Study
from annotation.scores.values import written
from metadata.files.writing import WRITERS

_FIELDS = {
    "instance": "criterion__item__instance__key",
    "system": "response__system__name",
    "skill": "criterion__skill__name",
    "rater": "rater__name",
    "kind": "rater__kind",
    "run": "run",
    "score": "value",
    "subquestion": "criterion__subquestion",
    "domains": "criterion__item__instance__domains",
    "difficulty": "criterion__item__instance__difficulty",
    "comment": "comment",
    "seconds": "seconds",
    "time": "created_at",
    "round": "assignment__draw__round__number",
    "simulated": "rater__simulated",
}
COLUMNS = (*_FIELDS, "position")


def score_records(study: Study) -> QuerySet[Score, Any]:
    """The counted scores in a stable order. Slice them, then pass them to `score_rows`."""
    extra = ("response", "assignment__response_ids", "assignment__comment")
    return Score.objects.counted(study).order_by("pk").values_list(*_FIELDS.values(), *extra)


def score_rows(records: Iterable[tuple[Any, ...]]) -> Iterator[dict[str, Any]]:
    for *fields, response, shown_order, labelers_comment in records:
        row = dict(zip(_FIELDS, fields, strict=True))
        row["score"] = written(row["score"])
        row["comment"] = row["comment"] or labelers_comment or ""
        row["position"] = shown_order.index(response) + 1 if shown_order else None
        yield row


def export_scores(study: Study, file_format: str = "csv") -> Iterator[str]:
    rows = score_rows(score_records(study).iterator(chunk_size=2_000))
    return WRITERS[file_format](COLUMNS, (list(row.values()) for row in rows))
