"""Judges that need no endpoint. A new one is a function of an instance and a response, and an entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from judging.checks.rouge import rouge_l
from metadata.models import Instance


@dataclass(frozen=True)
class Check:
    name: str  # Of its judge.
    description: str
    measure: Callable[[Instance, str], float | None]  # None where it cannot be measured, which gives no score.
    why_unmeasured: str


CHECKS = {
    "rouge-l": Check(
        "ROUGE-L",
        "Overlap of words with the reference answer, on its own scale from 0 to 1",
        lambda instance, response: rouge_l(instance.reference, response),
        "no reference answer with Latin letters or digits",
    ),
}
