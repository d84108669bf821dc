"""The form for correcting an instance."""

import re
from typing import Any

from django import forms

from metadata.browsing import difficulty_label
from metadata.correcting import TAG_FIELDS, TEXT_FIELDS
from metadata.expectations import LABELS
from metadata.files import cells
from metadata.files.expectations import BadExpectations, as_cells, read_expectations
from metadata.models import Instance
from metadata.rubrics import known_skill_names
from metadata.vocabulary import DIFFICULTIES, DOMAINS

_HINTS = {
    "choices": "Such as red | green | blue.",
    "correct_choice": "A letter. Without it, the reference answer must name the choice.",
    "must_be_json": "true, or empty.",
    "json_keys": "Such as name: string; age: integer.",
    "must_contain": 'One phrase, or several as ["one", "two"].',
}


class CorrectionForm(forms.Form):
    instruction = forms.CharField(strip=False, widget=forms.Textarea({"rows": 7}))
    reference = forms.CharField(strip=False, required=False, widget=forms.Textarea({"rows": 5}))
    context = forms.CharField(strip=False, required=False, widget=forms.Textarea({"rows": 2}))
    skills = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    domains = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    other_domains = forms.CharField(required=False, help_text="Separate several with semicolons.")
    difficulty = forms.TypedChoiceField(
        required=False,
        coerce=int,
        empty_value=None,
        choices=[("", "Unknown"), *((level, difficulty_label(level)) for level in DIFFICULTIES)],
    )
    task = forms.CharField(required=False)
    sensitive = forms.BooleanField(required=False, label="May hold harmful or upsetting content")

    def __init__(self, instance: Instance, data: Any = None) -> None:
        super().__init__(data, initial={name: getattr(instance, name) for name in (*TEXT_FIELDS, *TAG_FIELDS)})
        for name, usual in (("skills", known_skill_names()), ("domains", DOMAINS)):
            field = self.fields[name]
            assert isinstance(field, forms.MultipleChoiceField)
            field.choices = [(choice, choice) for choice in dict.fromkeys([*usual, *self.initial[name]])]
        self.initial.update(as_cells(instance.expects))
        for name, label in LABELS.items():
            widget = forms.Textarea({"rows": 2}) if name in ("choices", "json_keys", "starts_with") else None
            self.fields[name] = forms.CharField(
                label=label, required=False, help_text=_HINTS.get(name, ""), widget=widget
            )

    def texts_and_tags(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in LABELS]

    def expectations(self) -> list[forms.BoundField]:
        return [self[name] for name in LABELS]

    def clean(self) -> None:
        written = {name: _with_plain_line_ends(self.cleaned_data.get(name, "")) for name in LABELS}
        try:
            self.cleaned_data["expects"] = read_expectations(written)
        except BadExpectations as bad:
            for name, fault in bad.faults.items():
                self.add_error(name, " ".join(fault))

    def clean_other_domains(self) -> tuple[str, ...]:
        try:
            return cells.domains(self.cleaned_data["other_domains"])
        except cells.BadCell as bad:
            raise forms.ValidationError(" ".join(bad.args)) from None

    def changes(self) -> dict[str, Any]:
        """What the admin changed, leaving out what the browser did: it rewrites line ends and reorders ticks."""
        sent, stored = self.cleaned_data, self.initial
        changes = {name: sent[name] for name in (*TAG_FIELDS, "expects")}
        for name, chosen in (("skills", sent["skills"]), ("domains", [*sent["domains"], *sent["other_domains"]])):
            changes[name] = list(dict.fromkeys([*(tag for tag in stored[name] if tag in chosen), *chosen]))
        for name in TEXT_FIELDS:
            if _with_plain_line_ends(sent[name]) != _with_plain_line_ends(stored[name]):
                changes[name] = _with_plain_line_ends(sent[name])
        return changes


def _with_plain_line_ends(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)
