"""The form for one unit's known score, on the item page and in the review queue."""

from collections.abc import Sequence
from typing import Any

from django import forms

from annotation.labeling.entries import Unit
from annotation.review.known_scores import Answer
from annotation.scores.browsing import ScoredUnit
from annotation.scores.values import NOT_APPLICABLE, shown


class KnownScoreForm(forms.Form):
    """It sends back what it first showed, so that saving an old page cannot undo a colleague's entry."""

    def __init__(self, unit: ScoredUnit, scale: range, data: Any = None) -> None:
        initial = {"score": shown(unit.known.value), "reason": unit.known.reason} if unit.known else {}
        super().__init__(data, prefix=f"{unit.criterion.pk}-{unit.response.pk}", initial=initial)
        self.unit = unit
        choices = [("", "Not set"), *((str(each), str(each)) for each in (*scale, NOT_APPLICABLE))]
        self.fields["score"] = forms.ChoiceField(choices=choices, required=False, show_hidden_initial=True)
        self.fields["reason"] = forms.CharField(max_length=2_000, required=False, show_hidden_initial=True)

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("score") == "" and given.get("reason") and "reason" in self.changed_data:
            self.add_error("score", "Choose the score that this reason is for.")

    def answer(self) -> Answer | None:
        score = self.cleaned_data["score"]
        return Answer(None if score == NOT_APPLICABLE else int(score), self.cleaned_data["reason"]) if score else None


def changed_answers(sent: Sequence[KnownScoreForm]) -> dict[Unit, Answer | None]:
    return {(form.unit.criterion.pk, form.unit.response.pk): form.answer() for form in sent if form.has_changed()}
