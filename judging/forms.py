from django import forms

from judging.judges import LONGEST_NAME, MOST_REPEATS, MOST_TOKENS, Order
from judging.parameters import REPLY_TOKENS
from judging.runs import DEFAULT_CONCURRENCY, MOST_CONCURRENCY


def _count(label: str, highest: int, default: int, help_text: str) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": default})
    return forms.IntegerField(
        label=label, required=False, min_value=1, max_value=highest, help_text=help_text, widget=widget
    )


class JudgeForm(forms.Form):
    """It takes no address and no key: those are the operator's."""

    model = forms.CharField(max_length=LONGEST_NAME, help_text="As the endpoint names it.")
    name = forms.CharField(max_length=LONGEST_NAME, required=False, help_text="In reports. By default, the model's.")
    repeats = _count("Repeats", MOST_REPEATS, 1, "Two or more show how well the judge agrees with itself.")
    temperature = forms.FloatField(required=False, min_value=0, max_value=2, help_text="By default 0; with repeats, 1.")
    concurrency = _count("Calls at once", MOST_CONCURRENCY, DEFAULT_CONCURRENCY, "Use 1 for a small local server.")
    max_tokens = _count("Longest reply, in tokens", MOST_TOKENS, REPLY_TOKENS, "Raise it if replies are cut off.")

    def order(self) -> Order:
        return Order(**self.cleaned_data)
