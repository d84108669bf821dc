"""A report's filters and options in the API. They are read as the page reads them; the serializer describes them."""

from typing import Any

from django import forms
from rest_framework import serializers

from flaskeval.reports.results.report import FILTERS
from flaskeval.reports.views.address import OptionsForm

_KINDS: dict[type, Any] = {
    forms.BooleanField: serializers.BooleanField,
    forms.IntegerField: serializers.IntegerField,
    forms.FloatField: serializers.FloatField,
}


class ReportOptions(serializers.Serializer):
    def get_fields(self) -> dict[str, Any]:
        described = super().get_fields()
        for name in FILTERS:
            described[name] = serializers.ListField(
                child=serializers.CharField(), required=False, help_text="Keep only these. Repeat it for several."
            )
        for name, field in OptionsForm.base_fields.items():
            limits = {key: value for key, value in vars(field).items() if key in ("min_value", "max_value")}
            described[name] = _KINDS[type(field)](required=False, help_text=field.help_text or field.label, **limits)
        return described
