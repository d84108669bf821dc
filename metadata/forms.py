"""The upload and correction forms."""

import re
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from metadata.browsing import difficulty_label
from metadata.correcting import TAG_FIELDS, TEXT_FIELDS
from metadata.files import Source, cells
from metadata.files.source import MOST_BYTES
from metadata.models import Instance
from metadata.rubrics import known_skill_names
from metadata.vocabulary import DIFFICULTIES, DOMAINS


class _SeveralFilesInput(forms.FileInput):
    allow_multiple_selected = True


class _SeveralFiles(forms.Field):
    widget = _SeveralFilesInput

    def to_python(self, value: list[UploadedFile] | None) -> list[UploadedFile]:
        return value or []


class UploadForm(forms.Form):
    dataset = forms.CharField(
        help_text="A new name creates a dataset; an existing one adds to it.",
        widget=forms.TextInput({"list": "dataset-names", "autocomplete": "off"}),
    )
    instances = _SeveralFiles(required=False, help_text="Each row needs an id and an instruction.")
    responses = _SeveralFiles(required=False, help_text="Choose several at once: each file's name names its system.")
    convert_newlines = forms.BooleanField(
        required=False,
        label="Convert line breaks",
        help_text=r"For instances that have \n written in place of line breaks. LaTeX and strings in code are spared.",
    )
    skip_unknown = forms.BooleanField(
        required=False, label="Skip unknown ids", help_text="Leave out responses whose instance is not in the dataset."
    )
    update_tags = forms.BooleanField(
        required=False, help_text="Replace the skills, domains, difficulty and task of instances already stored."
    )
    system = forms.CharField(required=False, help_text="Overrides the system column and the file's name.")
    subset = forms.CharField(
        required=False, help_text="Adds no instances: marks the stored ones that have the same text, as in “hard”."
    )
    encoding = forms.CharField(required=False, help_text="Only for files that are neither Unicode nor Windows-1252.")

    def clean(self) -> None:
        if not self.cleaned_data["instances"] and not self.cleaned_data["responses"]:
            raise forms.ValidationError("Choose a file of instances, of responses, or both.")

    def sources(self, field: str) -> list[Source]:
        encoding = self.cleaned_data["encoding"] or None
        return [Source(file.name, file.read(MOST_BYTES + 1), encoding) for file in self.cleaned_data[field]]

    def options(self) -> dict[str, Any]:
        names = ("subset", "system", "convert_newlines", "update_tags", "skip_unknown")
        return {name: self.cleaned_data[name] for name in names}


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
    task = forms.CharField(required=False, max_length=cells.MOST_NAME_BYTES)
    sensitive = forms.BooleanField(required=False, label="May hold harmful or upsetting content")

    def __init__(self, instance: Instance, data: Any = None) -> None:
        super().__init__(data, initial={name: getattr(instance, name) for name in (*TEXT_FIELDS, *TAG_FIELDS)})
        for name, usual in (("skills", known_skill_names()), ("domains", DOMAINS)):
            field = self.fields[name]
            assert isinstance(field, forms.MultipleChoiceField)
            field.choices = [(choice, choice) for choice in dict.fromkeys([*usual, *self.initial[name]])]

    def clean_other_domains(self) -> tuple[str, ...]:
        try:
            return cells.domains(self.cleaned_data["other_domains"])
        except cells.BadCell as bad:
            raise forms.ValidationError(" ".join(bad.args)) from None

    def changes(self) -> dict[str, Any]:
        """What the admin changed, leaving out what the browser did: it rewrites line ends and reorders ticks."""
        sent, stored = self.cleaned_data, self.initial
        changes = {name: sent[name] for name in TAG_FIELDS}
        for name, chosen in (("skills", sent["skills"]), ("domains", [*sent["domains"], *sent["other_domains"]])):
            changes[name] = list(dict.fromkeys([*(tag for tag in stored[name] if tag in chosen), *chosen]))
        for name in TEXT_FIELDS:
            if _with_plain_line_ends(sent[name]) != _with_plain_line_ends(stored[name]):
                changes[name] = _with_plain_line_ends(sent[name])
        return changes


def _with_plain_line_ends(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)
