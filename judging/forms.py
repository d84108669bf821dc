from django import forms

from judging.judges import MOST_REPEATS, Order
from judging.options import LONGEST_NAME
from judging.run_forms import RunForm


class JudgeForm(RunForm):
    name = forms.CharField(max_length=LONGEST_NAME, required=False, help_text="In reports. By default, the model's.")
    repeats = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=MOST_REPEATS,
        help_text="Two or more show how well the judge agrees with itself.",
        widget=forms.NumberInput({"placeholder": 1}),
    )
    temperature = forms.FloatField(required=False, min_value=0, max_value=2, help_text="By default 0; with repeats, 1.")

    def order(self) -> Order:
        return Order.picked_from(self.cleaned_data)
