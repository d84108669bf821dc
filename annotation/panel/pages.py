"""A panel's pages: its progress, flags and kept work, each labeler, and its rules."""

from functools import cache
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef, QuerySet
from django.http import Http404, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from annotation.access import studies_of, study_for_researcher
from annotation.assignments.allocation import untestable_labelers, working_labelers
from annotation.models import Assignment, Panel, Rater, Round, SampledItem
from annotation.panel.design import OVERLAP_HELP, design_of
from annotation.panel.hours import export_hours
from annotation.panel.kept import described, kept_work
from annotation.panel.members import (
    add_labelers,
    exclude_rater,
    instances_left_out,
    limit_to_domains,
    remove_labeler,
    undo_exclusion,
    waive_calibration,
)
from annotation.panel.performance import performances
from annotation.panel.rules import LIMITS, MOVES, RULES, add_researcher, change_rules, remove_researcher
from annotation.panel.status import completion_of, flags_of, mark_flag, pace_of, shortfall, skips_of
from annotation.sample.drawing import domains_of
from metadata.lib.access import SignedInRequest, User, possible_researchers
from metadata.lib.errors import Refused
from metadata.lib.forms import EditingForm, refusals_on, saving
from metadata.lib.pages import download, paged, refusals_as_messages

LATEST_SHOWN = 5


def progress(request: SignedInRequest, name: str) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    panel, completion, flags, skips = study.panel, completion_of(study), flags_of(study), skips_of(study)
    people = working_labelers(study).count()
    is_unfinished = completion.complete < completion.instances
    # An empty panel that is not launched has its next step to take, and no fault.
    may_fall_short = panel.state != Panel.State.CLOSED and (people or panel.state != Panel.State.DRAFT)
    open_rounds = study.rounds.filter(is_open=True)
    incomplete = SampledItem.objects.filter(round=OuterRef("pk"), is_complete=False, item__retired=False)
    context = {
        "study": study,
        "tab": "panel",
        "section": "progress",
        "panel": panel,
        "completion": completion,
        "design": design_of(study) if panel.overlap < 1 else None,
        "is_unfinished": is_unfinished,
        "people": people,
        "share": -(-(completion.slots - completion.submitted) // people) if people else None,
        "shortfall": cache(lambda: shortfall(study) if may_fall_short else None),
        "pace": pace_of(study, completion) if panel.state == Panel.State.OPEN and is_unfinished else None,
        "time_zone": timezone.get_current_timezone_name(),
        "open_purposes": set(open_rounds.filter(Exists(incomplete)).values_list("purpose", flat=True)),
        "pilot_runs": study.rounds.filter(purpose=Round.Purpose.PILOT, is_open=True).exists(),
        "raters": study.raters.filter(kind=Rater.Kind.HUMAN),
        "labelers": lambda: list(performances(study).values()),
        "flags": flags[:LATEST_SHOWN],
        "flag_count": flags.count(),
        "skips": skips[:LATEST_SHOWN],
        "skip_count": skips.count(),
        "kept_count": kept_work(study).count(),
    }
    return render(request, "annotation/panel_progress.html", context)


@require_POST
def move(request: SignedInRequest, name: str) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    if request.POST.get("move") not in MOVES:
        raise Http404
    action, outcome = MOVES[request.POST["move"]]
    with refusals_as_messages(request):
        action(study)
        messages.success(request, outcome)
    return redirect("panel", name)


def flags(request: SignedInRequest, name: str) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    lists = {"open": flags_of(study), "handled": flags_of(study, handled=True), "skips": skips_of(study)}
    shown = request.GET.get("show", "open")
    if shown not in lists:
        raise Http404
    context = {"study": study, "tab": "panel", "section": "progress", "shown": shown}
    return render(request, "annotation/panel_flags.html", context | {"page": paged(request, lists[shown])})


@require_POST
def flag(request: SignedInRequest, name: str, pk: int) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    flagged = get_object_or_404(Assignment, rater__study=study, pk=pk)
    with refusals_as_messages(request):
        mark_flag(flagged, handled="reopen" not in request.POST, seen=request.POST.get("seen"))
    return redirect("panel_flags" if "in_list" in request.POST else "panel", name)


def kept(request: SignedInRequest, name: str) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    page = paged(request, kept_work(study))
    context = {"study": study, "tab": "panel", "section": "progress", "page": page, "works": described(study, page)}
    return render(request, "annotation/panel_kept.html", context)


def hours(request: SignedInRequest, name: str) -> StreamingHttpResponse:
    study = study_for_researcher(request.user, name)
    return download(export_hours(study), f"{study}-hours.csv", "text/csv", "the hours worked", study)


class DomainsForm(EditingForm, forms.Form):
    def __init__(self, rater: Rater, data: QueryDict | None) -> None:
        super().__init__(data, initial={"domains": rater.domains})
        self.offered = domains_of(rater.study)
        self.fields["domains"] = forms.MultipleChoiceField(
            choices=[(domain, domain) for domain in dict.fromkeys([*self.offered, *rater.domains])],
            required=False,
            widget=forms.CheckboxSelectMultiple,
        )


def labeler(request: SignedInRequest, name: str, pk: int) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    rater = get_object_or_404(study.raters, kind=Rater.Kind.HUMAN, pk=pk)
    with saving(request, study.panel, rater):
        domains = DomainsForm(rater, request.POST if request.POST.get("action") == "domains" else None)
        if request.method == "POST" and not domains.errors:
            with refusals_as_messages(request):
                messages.success(request, _act(rater, request.POST, domains))
            return redirect("panel_labeler", name, pk)
    context = {
        "study": study,
        "tab": "panel",
        "section": "progress",
        "rater": rater,
        "figures": cache(lambda: performances(study)[rater.pk]),
        "is_untestable": rater in untestable_labelers(study),
        "left_out": instances_left_out(rater),
        "domains": domains,
        "answers": sorted((rater.background or {}).items()),
    }
    return render(request, "annotation/panel_labeler.html", context)


def _act(rater: Rater, given: QueryDict, domains: DomainsForm) -> str:
    """Returns what to tell the researcher."""
    noun = rater.study.kind.noun
    match given.get("action"):
        case "remove":
            remove_labeler(rater)
            return f"{rater} is off the panel. Their {noun}s stay, and their open work goes to the others."
        case "add" if rater.user:
            add_labelers(rater.study, [rater.user])
            return f"{rater} is back on the panel."
        case "exclude":
            exclude_rater(rater, given.get("reason", "").replace("\0", ""))
            return f"{rater} is excluded. Their {noun}s have left the figures, and their slots are open again."
        case "undo":
            stay_out = undo_exclusion(rater)
            return "The exclusion is undone" + (", wherever the slot was still free." if stay_out else ".")
        case "domains":
            limit_to_domains(rater, domains.cleaned_data["domains"])
            return f"{rater} gets instances from {', '.join(rater.domains) or 'every domain'}."
        case "let_in":
            waive_calibration(rater)
            return f"{rater} can now take work."
    raise Http404


def _number(rule: str, label: str, help_text: str, *, required: bool = True) -> forms.IntegerField:
    low, high = LIMITS[rule]
    return forms.IntegerField(label=label, help_text=help_text, min_value=low, max_value=high, required=required)


class RulesForm(EditingForm, forms.Form):
    is_preassigned = forms.TypedChoiceField(
        label="How work goes out",
        choices=[(False, "Pulled from a queue"), (True, "Pre-assigned evenly")],
        coerce=lambda value: value == "True",
        widget=forms.RadioSelect,
        help_text="A queue finishes soonest. Pre-assigning gives everyone the same share, with changing partners.",
    )
    labelers_per_instance = _number(
        "labelers_per_instance", "Labelers per instance", "Raising it reopens finished instances."
    )
    overlap = forms.FloatField(min_value=0, max_value=1, required=False, help_text=OVERLAP_HELP)
    cap = _number("cap", "Cap", "The most instances for one labeler. Empty means no cap.", required=False)
    claim_minutes = _number(
        "claim_minutes", "Claim, in minutes", "Left idle this long, an instance from the queue can go to someone else."
    )
    asks_metadata = forms.BooleanField(
        label="Ask the two metadata questions",
        required=False,
        help_text="Is the domain right, and how difficult is the instance? The stored difficulty is not shown.",
    )
    consent = forms.CharField(
        label="Consent text",
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="Markdown. Labelers agree to it before any work. An edit does not ask them again.",
    )
    background_questions = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 3}), help_text="One on each line. Each labeler is asked once."
    )
    completion_code = forms.CharField(
        max_length=100, required=False, help_text="Shown when a labeler finishes, for a crowd platform."
    )
    hourly_rate = forms.FloatField(
        required=False,
        min_value=LIMITS["hourly_rate"][0],
        max_value=LIMITS["hourly_rate"][1],
        help_text="What an hour of labeling costs, in the currency of the judges' prices. Only the report uses it.",
    )
    pass_mark = _number("pass_mark", "Pass mark, in percent", "How many calibration scores must be close.")
    tolerance = _number("tolerance", "Tolerance, in points", "How far from the gold score is still close.")
    check_every = _number("check_every", "Check frequency", "One hidden check in this many instances.")

    def __init__(self, panel: Panel, data: Any) -> None:
        initial = {rule: getattr(panel, rule) for rule in RULES}
        super().__init__(data, initial=initial | {"background_questions": "\n".join(panel.background_questions)})
        for rule in ("labelers_per_instance", "cap", "check_every") if panel.study.by_turn else ():
            field = self.fields[rule]
            field.label = str(field.label).replace("instance", "turn")
            field.help_text = field.help_text.replace("instance", "turn")
        if panel.study.compares:
            del self.fields["tolerance"]
            self.fields["pass_mark"].help_text = "How many calibration preferences must match."
        elif not panel.study.rubric.has_one_scale:
            self.fields["tolerance"].help_text = f"It holds for the longest scale. Now: {panel.tolerance_in_words}."

    def clean_overlap(self) -> float:
        return float(self.initial["overlap"] if (share := self.cleaned_data["overlap"]) is None else share)

    def clean_background_questions(self) -> list[str]:
        lines = map(str.strip, self.cleaned_data["background_questions"].splitlines())
        return list(dict.fromkeys(filter(None, lines)))


def rules(request: SignedInRequest, name: str) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    with saving(request, study.panel):
        form = RulesForm(study.panel, request.POST if request.method == "POST" else None)
        if form.is_valid():
            with refusals_on(form):
                change_rules(study, **(changes := form.changes()))
                design = f" The sample has {design_of(study)}." if "overlap" in changes else ""
                messages.success(request, f"The rules are saved.{design}")
                return redirect("panel_rules", name)
    context = {
        "study": study,
        "tab": "panel",
        "section": "rules",
        "form": form,
        "researchers": study.researchers.order_by("username"),
        "colleagues": possible_researchers().exclude(studies=study),
    }
    return render(request, "annotation/panel_rules.html", context)


@require_POST
def researchers(request: SignedInRequest, name: str) -> HttpResponse:
    study = study_for_researcher(request.user, name)
    with refusals_as_messages(request):
        if "remove" in request.POST:
            user = _named(study.researchers.all(), request.POST["remove"])
            remove_researcher(study, user)
            messages.success(request, f"{user.username} is no longer a researcher of {study}.")
        else:
            user = _named(possible_researchers(), request.POST.get("add", ""))
            add_researcher(study, user)
            messages.success(request, f"{user.username} is now a researcher of {study}.")
    return redirect("panel_rules", name) if studies_of(request.user).contains(study) else redirect("home")


def _named(users: QuerySet[User], username: str) -> User:
    if user := users.filter(username=username.replace("\0", "")).first():
        return user
    raise Refused(f"There is no researcher '{username}' to choose here.")
