"""Our own commands of `canter manage`."""

from typing import TYPE_CHECKING

from django.contrib.auth import get_user_model

from canter.errors import InputError

if TYPE_CHECKING:
    from canter.web.models import User


def user_named(name: str) -> "User":
    model = get_user_model()
    if user := model.objects.filter(username=model.normalize_username(name.strip())).first():
        return user
    raise InputError(f"There is no account named {name!r}. Sign up in the browser first.")
