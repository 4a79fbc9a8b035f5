"""One module for each group of pages."""

from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from canter.web.models import User


class SignedIn(HttpRequest):
    """For type annotations: a request that has passed `PrivateByDefault`."""

    user: User
    htmx: HtmxDetails
