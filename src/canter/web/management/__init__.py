"""Our own commands of `canter manage`."""

from typing import TYPE_CHECKING

from django.contrib.auth import get_user_model

from canter.errors import InputError

if TYPE_CHECKING:
    from canter.web.models import User


def user_named(name: str) -> "User":
    if user := get_user_model().objects.filter(username=name.strip().lower()).first():
        return user
    raise InputError(f"There is no account named {name!r}. Sign up in the browser first.")
