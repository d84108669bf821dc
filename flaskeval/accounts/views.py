from django import forms
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from flaskeval.accounts.models import User
from flaskeval.accounts.users import (
    LINK_LIFETIME,
    add_user,
    issue_sign_in_link,
    issue_token,
    revoke_token,
    use_sign_in_link,
    user_with_link,
)
from metadata.support.access import SignedInRequest, admins_only
from metadata.support.forms import refusals_on
from metadata.support.pages import paged

_CAME_BY_LINK = "came_by_link"


@login_not_required
@never_cache
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Opening the link only shows a button: chat and mail programs fetch links, and would use it up."""
    if request.method == "POST" and (user := use_sign_in_link(secret)):
        login(request, user)
        request.session[_CAME_BY_LINK] = True
        return redirect("home")
    owner = user_with_link(secret)
    return render(request, "accounts/link.html", {"owner": owner}, status=200 if owner else 410)


def account(request: SignedInRequest) -> HttpResponse:
    # A link is how someone who forgot their password gets back in.
    knows_password = request.user.has_usable_password() and not request.session.get(_CAME_BY_LINK)
    form = (PasswordChangeForm if knows_password else SetPasswordForm)(request.user, request.POST or None)
    form.fields["new_password1"].help_text = "At least 8 characters."
    form.fields["new_password2"].help_text = ""
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop(_CAME_BY_LINK, None)
        messages.success(request, "Your password is set.")
        return redirect("home")
    context = {"form": form, "token_form": TokenForm(), "tokens": request.user.tokens.order_by("-pk")}
    return render(request, "accounts/account.html", context)


class TokenForm(forms.Form):
    name = forms.CharField(label="Name of a new token", max_length=100, help_text="Say what will use it.")


@require_POST
@never_cache
def new_token(request: SignedInRequest) -> HttpResponse:
    form = TokenForm(request.POST)
    if not form.is_valid():
        messages.error(request, "A token needs a name of up to 100 characters.")
        return redirect("account")
    name = form.cleaned_data["name"]
    return render(request, "accounts/new_token.html", {"name": name, "token": issue_token(request.user, name)})


@require_POST
def revoke(request: SignedInRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=pk)
    revoke_token(token)
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("account")


class PersonForm(forms.Form):
    name = forms.CharField(max_length=150, help_text="Letters, digits and @ . + - _")
    role = forms.ChoiceField(choices=User.Role)


@admins_only
def people(request: SignedInRequest) -> HttpResponse:
    form = PersonForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return _show_link(request, add_user(form.cleaned_data["name"], form.cleaned_data["role"]))
    page = paged(request, User.objects.order_by("username"))
    return render(request, "accounts/people.html", {"form": form, "page": page})


@admins_only
@require_POST
def new_link(request: SignedInRequest, pk: int) -> HttpResponse:
    return _show_link(request, get_object_or_404(User, pk=pk))


def _show_link(request: HttpRequest, person: User) -> HttpResponse:
    link = request.build_absolute_uri(issue_sign_in_link(person))
    return render(request, "accounts/new_link.html", {"person": person, "link": link, "days": LINK_LIFETIME.days})
