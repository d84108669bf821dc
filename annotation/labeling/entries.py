"""What a labeler sends for an assignment, checked against it."""

from dataclasses import dataclass, field
from typing import Any

from annotation.models import Assignment
from annotation.scores.values import NOT_APPLICABLE, written
from metadata.support.errors import Problem, Refused
from metadata.vocabulary import DIFFICULTIES

LONGEST_COMMENT = 10_000
LONGEST_SECONDS = 7 * 24 * 3600

Unit = tuple[int, int]  # A criterion's id and a response's.


@dataclass
class Entries:
    scores: dict[Unit, int | None] = field(default_factory=dict)  # None is N/A
    comment: str = ""
    seconds: float | None = None
    domain_is_right: bool | None = None
    difficulty: int | None = None

    def as_json(self, assignment: Assignment) -> dict[str, Any]:
        """In the form that `read_entries` takes, which names responses only by their place."""
        scores = [
            {"response": assignment.response_ids.index(response) + 1, "skill": str(criterion), "score": written(value)}
            for (criterion, response), value in self.scores.items()
        ]
        return vars(self) | {"scores": scores}


def read_entries(body: Any, assignment: Assignment, scale: range, *, complete: bool) -> Entries:
    """Not a serializer: the checks depend on the assignment, and this is the labeler's hot path."""
    if not isinstance(body, dict) or not isinstance(body.get("scores"), list):
        raise Refused(Problem("A list of scores is needed.", 'Send {"scores": [...]} as JSON.', field="scores"))
    problems: list[Problem] = []
    entries = Entries(
        scores=_scores(body["scores"], assignment, scale, problems),
        comment=checked_text(body, "comment", problems),
        seconds=checked_seconds(body, problems),
        domain_is_right=body.get("domain_is_right"),
        difficulty=body.get("difficulty"),
    )
    if not isinstance(entries.domain_is_right, bool | None):
        problems.append(Problem("This must be true or false.", field="domain_is_right"))
    if entries.difficulty is not None and not (_is_number(entries.difficulty) and entries.difficulty in DIFFICULTIES):
        problems.append(Problem(f"This must be a whole number from 1 to {len(DIFFICULTIES)}.", field="difficulty"))
    if complete and not problems:
        problems += [
            Problem(f"Response {place} has no score for skill '{criterion}'.", "Give one, or N/A.", field="scores")
            for place, response in enumerate(assignment.response_ids, 1)
            for criterion in assignment.draw.criterion_ids
            if (criterion, response) not in entries.scores
        ]
    if problems:
        raise Refused(problems)
    return entries


def read_reason(body: Any) -> tuple[str, float | None]:
    """The reason for a skip or a flag, and the seconds spent so far."""
    body, problems = body if isinstance(body, dict) else {}, list[Problem]()
    reason, seconds = checked_text(body, "reason", problems).strip(), checked_seconds(body, problems)
    if problems or not reason:
        raise Refused(problems or Problem("A reason is needed.", field="reason"))
    return reason, seconds


def checked_count(body: dict[str, Any], name: str) -> int | None:
    count = body.get(name)
    if count is not None and (type(count) is not int or count < 0):
        raise Refused(Problem("This must be a whole number.", field=name))
    return count


def checked_seconds(body: dict[str, Any], problems: list[Problem]) -> float | None:
    seconds = body.get("seconds")
    if seconds is not None and not (_is_number(seconds) and 0 <= seconds <= LONGEST_SECONDS):
        problems.append(Problem(f"This must be a number from 0 to {LONGEST_SECONDS}.", field="seconds"))
    return seconds


def checked_text(body: dict[str, Any], name: str, problems: list[Problem]) -> str:
    text = body.get(name) or ""
    if not isinstance(text, str) or len(text) > LONGEST_COMMENT:
        problems.append(Problem(f"This must be text of at most {LONGEST_COMMENT:,} characters.", field=name))
        return ""
    # Databases cannot hold these characters, and a pasted one must not cost the labeler their scores.
    return text.encode(errors="replace").decode().replace("\0", "")


def _scores(rows: list[Any], assignment: Assignment, scale: range, problems: list[Problem]) -> dict[Unit, int | None]:
    responses = {str(place): response for place, response in enumerate(assignment.response_ids, 1)}
    criteria = {str(criterion): criterion for criterion in assignment.draw.criterion_ids}
    scores: dict[Unit, int | None] = {}
    for index, row in enumerate(rows):
        row = row if isinstance(row, dict) else {}
        response, criterion = responses.get(str(row.get("response"))), criteria.get(str(row.get("skill")))
        score = row.get("score")
        if response is None:
            fault = "response", f"This must be one of the assignment's responses: {', '.join(responses)}."
        elif criterion is None:
            fault = "skill", f"This must be one of the assignment's keys: {', '.join(criteria)}."
        elif score != NOT_APPLICABLE and not (_is_number(score) and score in scale):
            fault = "score", f'This must be a whole number from {scale[0]} to {scale[-1]}, or "{NOT_APPLICABLE}".'
        elif (criterion, response) in scores:
            fault = "score", "This response and skill have a score already."
        else:
            scores[criterion, response] = None if score == NOT_APPLICABLE else int(row["score"])
            continue
        problems.append(Problem(fault[1], field=f"scores[{index}].{fault[0]}"))
    return scores


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
