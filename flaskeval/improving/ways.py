"""The page with the two ways to a better judge: a jury, and an aligned prompt."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, count
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from annotation.access import study_for_researcher
from annotation.models import Rater
from flaskeval.juries.fitting import USUAL_NAME, fit_jury, possible_members
from flaskeval.reports.web.requests import needs_scores
from judging.aligning.starting import MOST_CALLS, AlignOptions, alignment_plan, alignment_problem
from judging.runs.estimates import RunPlan
from judging.runs.forms import RunForm
from judging.runs.options import LONGEST_NAME
from judging.runs.progress import progress_of
from judging.runs.views import confirm_or_start
from metadata.lib.access import SignedInRequest
from metadata.lib.forms import refusals_on


def _offer(field: forms.Field, judges: Sequence[Rater]) -> None:
    cast(forms.ChoiceField, field).choices = [(each.name, each.name) for each in judges]


class JuryForm(forms.Form):
    judges = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        help_text="A weak judge gets little weight, so all can stay.",
        error_messages={"required": "Tick at least one judge."},
    )
    name = forms.CharField(label="Name of the jury", max_length=LONGEST_NAME)

    def __init__(self, data: QueryDict | None, judges: Sequence[Rater], name: str) -> None:
        super().__init__(data, auto_id="jury_%s", initial={"judges": [each.name for each in judges], "name": name})
        _offer(self.fields["judges"], judges)


class AlignForm(RunForm):
    batch = None  # type: ignore[assignment]  # Each step of the search would wait for hours.
    judge = forms.ChoiceField(label="Judge to start from")
    name = forms.CharField(label="Name of the new judge", max_length=LONGEST_NAME)
    max_calls = forms.IntegerField(
        label="Most calls",
        required=False,
        min_value=1,
        max_value=MOST_CALLS,
        help_text="With the test. Leave it empty for the usual search.",
    )

    def __init__(self, data: QueryDict | None, judges: Sequence[Rater], initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        _offer(self.fields["judge"], judges)
        self.fields["model"].label = "Model that writes the guidelines"
        self.fields["model"].help_text = "Your strongest is best. The judge keeps its own."


def _free_name(usual: str, taken: Collection[str]) -> str:
    return next(name for name in chain([usual], (f"{usual}-{n}" for n in count(2))) if name not in taken)


def improve_page(request: SignedInRequest, name: str, way: str = "alignment") -> HttpResponse:
    """`way` is the form that a POST holds."""
    study = study_for_researcher(request.user, name)
    if study.compares:
        return needs_scores(request, study, "judges", "Improving a judge")
    posted = {way: request.POST} if request.method == "POST" else {}
    members = list(possible_members(study).select_related("judge__run"))
    alignments = list(study.alignments.select_related("run").order_by("pk"))
    taken = {*study.raters.values_list("name", flat=True), *(each.name for each in alignments)}

    jury = JuryForm(posted.get("jury"), members, _free_name(USUAL_NAME, taken))
    if jury.is_valid():
        with refusals_on(jury):
            fitted = fit_jury(study, **jury.cleaned_data)
            messages.success(request, f"{fitted.jury} is saved, and is one more judge in the report and every export.")
            for note in fitted.notes:
                messages.info(request, note)
            return redirect("judge", name, fitted.jury.pk)

    prompted, asked = [each for each in members if hasattr(each, "judge")], request.GET.get("judge")
    parent = next((each for each in prompted if each.name == asked), prompted[0] if prompted else None)
    initial = {}
    if parent:
        new_name = _free_name(f"{parent.name[: LONGEST_NAME - 20]}-aligned", taken)
        run = parent.judge.run
        initial = {"judge": parent.name, "model": run.model, "endpoint": run.endpoint, "name": new_name}
    form = AlignForm(posted.get("alignment"), prompted, initial)

    def plan() -> RunPlan:
        options = AlignOptions.picked_from(form.cleaned_data)
        return replace(alignment_plan(study, options), title=f"aligning {options.judge} as {options.name}")

    if page := confirm_or_start(request, form, plan, study, "judges"):
        return page
    by_run = progress_of(each.run for each in alignments)
    context = {
        "members": members,
        "jury": jury,
        "juries": study.raters.exclude(jury=None),
        "form": form,
        "prompted": prompted,
        "no_prompt": next((each for each in members if each.name == asked and each not in prompted), None),
        "problem": cache(lambda: alignment_problem(study, parent.name) if parent and not form.is_bound else None),
        "alignments": [(each, by_run[each.pk]) for each in alignments],
    }
    return render(request, "improving/ways.html", {"study": study, "tab": "judges", **context})
