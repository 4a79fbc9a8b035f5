"""An error that a form can show beside its fields, and the API can list."""

from collections.abc import Mapping

from canter.errors import InputError


class Refusal(InputError):
    """With a message for each field at fault. The key "" is for the request as a whole."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems = dict(problems)
