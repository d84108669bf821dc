"""Scores and preferences are kept alike: a rater's value, for a criterion, about a subject. This names the parts."""

from dataclasses import dataclass
from typing import Any

from annotation.models import EarlierPreference, EarlierScore, Preference, Score, Study


@dataclass(frozen=True)
class VerdictKind:
    noun: str
    model: type[Any]
    earlier: type[Any]  # Keeps the values that were revised, and points to the verdict by `noun`.
    subject: str
    value: str

    @property
    def plural(self) -> str:
        """Also the name by which raters, criteria and assignments reach them."""
        return f"{self.noun}s"


SCORES = VerdictKind("score", Score, EarlierScore, subject="response_id", value="value")
PREFERENCES = VerdictKind("preference", Preference, EarlierPreference, subject="pair_id", value="winner")


def kind_of(study: Study) -> VerdictKind:
    return PREFERENCES if study.compares else SCORES
