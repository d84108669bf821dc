"""Judges that need no endpoint. None runs a response's code or a user's pattern.

A new one is a function from an instance to its measure, and an entry in `CHECKS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from judging.checks.choosing import chosen
from judging.checks.constraints import CONSTRAINTS, broken_constraints
from judging.checks.exact import matches
from judging.checks.json_shape import json_faults
from judging.checks.questions import question_of
from judging.checks.rouge import has_words, rouge_l
from metadata.models import Instance


class Result(NamedTuple):
    value: float | None
    comment: str = ""
    chance: float | None = None
    unreadable: bool | None = None


Measure = Callable[[str], Result]  # Of a response.


@dataclass(frozen=True)
class Check:
    name: str  # Of its judge.
    description: str
    needs: str  # What an instance must have.
    measure_for: Callable[[Instance], Measure | None]  # None where the check does not apply, which gives no score.
    reads: tuple[str, ...] = ()  # The expectations that its results rest on.


def _unless(faults: list[str]) -> Result:
    return Result(float(not faults), " ".join(faults))


def _rouge(instance: Instance) -> Measure | None:
    return (lambda response: Result(rouge_l(instance.reference, response))) if has_words(instance.reference) else None


def _exact(instance: Instance) -> Measure | None:
    reference = instance.reference
    return (lambda response: Result(float(matches(reference, response)))) if reference.strip() else None


def _choice(instance: Instance) -> Measure | None:
    if (question := question_of(instance.instruction, instance.reference, instance.expects)) is None:
        return None

    def measure(response: str) -> Result:
        choice = chosen(question.options, response)
        comment = f"{f'It chose {choice}' if choice else 'No choice could be read'}. The answer is {question.answer}."
        return Result(float(choice == question.answer), comment, 1 / len(question.options), choice is None)

    return measure


def _json(instance: Instance) -> Measure | None:
    keys = instance.expects.get("json_keys", {})
    return (
        (lambda response: _unless(json_faults(keys, response))) if keys or "must_be_json" in instance.expects else None
    )


def _constraints(instance: Instance) -> Measure | None:
    if instance.expects.keys().isdisjoint(CONSTRAINTS):
        return None
    return lambda response: _unless(broken_constraints(instance.expects, response))


CHECKS = {
    "rouge-l": Check(
        "ROUGE-L",
        "Overlap of words with the reference answer, on its own scale from 0 to 1",
        "a reference answer with Latin letters or digits",
        _rouge,
    ),
    "exact-match": Check(
        "Exact match",
        "Whether the whole response is the reference answer, but for case, spacing and a full stop",
        "a reference answer",
        _exact,
    ),
    "multiple-choice": Check(
        "Multiple choice",
        "Whether the response chooses the right option",
        "options, and a reference answer or correct_choice that names one",
        _choice,
        ("choices", "correct_choice"),
    ),
    "json": Check(
        "Valid JSON",
        "Whether the response is JSON, with the expected keys and types",
        "must_be_json or json_keys",
        _json,
        ("must_be_json", "json_keys"),
    ),
    "constraints": Check(
        "Constraints",
        "Whether the response keeps to the stated length and wording",
        f"{', '.join(CONSTRAINTS[:-1])} or {CONSTRAINTS[-1]}",
        _constraints,
        CONSTRAINTS,
    ),
}
