"""Signing up and in, and the way back from a lost password."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

from django import forms
from django.contrib import auth
from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import (
    AuthenticationForm,
    SetPasswordForm,
    UserCreationForm,
    UsernameField,
)
from django.contrib.auth.tokens import default_token_generator
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.http import urlsafe_base64_encode

from canter.web import site, throttling
from canter.web.models import User
from canter.web.throttling import Rate
from canter.web.views import errors

log = logging.getLogger(__name__)

_SIGNS_OF_A_PROXY = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
_BACKEND = "django.contrib.auth.backends.ModelBackend"

View = Callable[..., Any]


def public(rate: Rate) -> Callable[[View], View]:
    """Open to anyone, who may post to it so often."""

    def decorate(view: View) -> View:
        @wraps(view)
        def throttled(request: HttpRequest) -> Any:
            if request.method == "POST" and not rate.allows(request.META["REMOTE_ADDR"]):
                return errors.too_often(request)
            return view(request)

        return login_not_required(throttled)

    return decorate


class PlainlyWorded(forms.BaseForm):
    """Django's own help for a new password is a list of four rules."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        first, second = (field for name, field in self.fields.items() if name[-1].isdigit())
        first.help_text = "8 characters or more, and not a common one"
        second.label, second.help_text = f"{first.label} again", ""


class NewPasswordForm(PlainlyWorded, SetPasswordForm):  # type: ignore[type-arg]
    pass


class SignUpForm(PlainlyWorded, UserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        field_classes: ClassVar = {"username": UsernameField}
        fields = ("username", "email")

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.fields["username"].help_text = "letters, digits and @ . + - _"
        self.fields["email"].help_text = "optional; only for resetting your password"
        if not site.current().mail_url:
            del self.fields["email"]


class SignInForm(AuthenticationForm):
    def clean_username(self) -> str:
        return str(User.normalize_username(self.cleaned_data["username"]))

    def get_invalid_login_error(self) -> ValidationError:
        for user in User.objects.filter(username=self.cleaned_data["username"], is_active=False):
            if user.check_password(self.cleaned_data["password"]):
                fate = "has been suspended by" if user.last_login else "is waiting for"
                return ValidationError(f"This account {fate} an administrator.")
        return ValidationError("That name and password do not match.")


class ResetForm(forms.Form):
    account = forms.CharField(label="Username or email address", max_length=254)


@public(throttling.SIGN_UPS)
def sign_up(request: HttpRequest) -> HttpResponse:
    form = SignUpForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/sign_up.html", {"form": form})
    user = form.instance
    user.is_active = _is_local(request)
    user.is_staff = user.is_active and not User.objects.exists()
    form.save()
    if not user.is_active:
        log.info(f"{user} has signed up, and waits for approval.")
        return render(request, "accounts/waiting.html", {"name": user.username})
    auth.login(request, user, _BACKEND)
    return redirect("home")


sign_in = public(throttling.SIGN_INS)(
    views.LoginView.as_view(form_class=SignInForm, template_name="accounts/sign_in.html")
)


@public(throttling.RESETS)
def reset_password(request: HttpRequest) -> HttpResponse:
    """It answers alike whether or not there is such an account."""
    form = ResetForm(request.POST or None)
    if form.is_valid():
        named = Q(username=User.normalize_username(form.cleaned_data["account"]))
        for user in User.objects.filter(named | Q(email__iexact=form.cleaned_data["account"])):
            _send_link(user, reset_link(request, user))
    return render(request, "accounts/reset.html", {"form": form, "is_sent": form.is_valid()})


class ChoosePassword(SuccessMessageMixin, views.PasswordResetConfirmView):  # type: ignore[type-arg]
    form_class = NewPasswordForm
    template_name = "accounts/password.html"
    success_url = reverse_lazy("sign-in")
    success_message = "Your password is set. Sign in with it."


def reset_link(request: HttpRequest, user: User) -> str:
    secrets = urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)
    path = reverse("choose-password", args=secrets)
    return site.current().url + path if site.current().url else request.build_absolute_uri(path)


def _send_link(user: User, link: str) -> None:
    text = f"To choose a new password for {user} on Canter, open this within an hour:\n\n{link}\n"
    if not site.current().mail_url:
        log.info(text)
    elif user.email:
        try:
            send_mail("Reset your Canter password", text, None, [user.email])
        except OSError as error:
            log.error(f"The mail server did not take the reset link for {user}: {error}")


def _is_local(request: HttpRequest) -> bool:
    """A tunnel or a proxy that the operator never declared also makes the server a shared one."""
    is_proxied = any(header in request.headers for header in _SIGNS_OF_A_PROXY)
    return not (site.current().is_shared or is_proxied)
