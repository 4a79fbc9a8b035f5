"""What holds for every view, so that none can forget it."""

from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

from canter.errors import InputError
from canter.web.views import errors


class PrivateByDefault(LoginRequiredMiddleware):
    """A page needs an account, unless its view says otherwise."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if getattr(request, "htmx", None):  # or the sign-in page would land inside the old one
            return HttpResponseClientRefresh()
        return super().handle_no_permission(request, view_func)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """No cache on the way may keep one user's page for another."""
        response.setdefault("Cache-Control", "private, no-cache")
        return response


class ExplainRefusals(MiddlewareMixin):
    """Such as of a damaged file. Their messages are written for the user."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return errors.refused(request, error) if isinstance(error, InputError) else None
