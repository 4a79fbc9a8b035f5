"""The forms that start and resume training. Their fields and help come from the settings model."""

import itertools
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict
from django.urls import reverse_lazy

from canter.search.ars import VARIANTS, Variant
from canter.settings.model import STOPS, SWITCHES, choices
from canter.tasks.gallery import REWARD_WEIGHTS, Exhibit
from canter.web import orders
from canter.web.models import LONGEST_NAME
from canter.web.orders import ENV_ARG, OFFERED, Order, Refusal
from canter.wording import abbreviate, spell

TUNED = ("learning_rate", "noise", "directions", "top")  # these change with the variant
FILLED = (*TUNED, "episode_length", "alive_shift", "seed")
_RETUNING = {
    "hx-post": reverse_lazy("preview"),
    **dict.fromkeys(("hx-target", "hx-select"), "#order"),
    "hx-swap": "outerHTML",
    "hx-trigger": "input consume",
}
_OWN_FIELDS = ("csrfmiddlewaretoken", "task", "name", "seeds")


class SettingsForm(forms.Form):
    """Values stay text here, as on the command line: `orders` reads them."""

    def add_settings(self, names: Iterable[str]) -> None:
        for name in names:
            self.fields[name] = _field(name)

    def refuse(self, refusal: Refusal) -> None:
        for name, message in refusal.problems.items():
            self.add_error(name if name in self.fields else None, message)

    def filled(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in ("", None)}


class StopsForm(SettingsForm):
    def __init__(self, data: QueryDict | None, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        self.add_settings(STOPS)


class OrderForm(SettingsForm):
    name = forms.CharField(max_length=LONGEST_NAME, required=False, help_text="to find it by")
    seeds = forms.IntegerField(
        label="Number of seeds",
        initial=1,
        required=False,
        widget=forms.TextInput({"inputmode": "numeric"}),
        help_text="more than one makes a study, which shows how much of a result is luck",
    )

    def __init__(self, exhibit: Exhibit, data: QueryDict) -> None:
        super().__init__(data)
        self.exhibit = exhibit
        can_fall = exhibit.preset and exhibit.preset.default.end_on_fall
        self.add_settings(name for name in OFFERED if name != "end_on_fall" or can_fall)
        for name in exhibit.reward_weights:
            self.fields[ENV_ARG + name] = _text(name, REWARD_WEIGHTS[name])
        self.fields["variant"].widget.attrs |= _RETUNING
        self.order = self._check()

    @classmethod
    def starting_from(cls, exhibit: Exhibit, values: Mapping[str, Any]) -> "OrderForm":
        """With the preset wherever `values` say nothing."""
        shown = {"seeds": 1, **{ENV_ARG + k: v for k, v in exhibit.reward_weights.items()}}
        shown |= _preset(exhibit, values)
        shown |= {ENV_ARG + k: v for k, v in values.get("env_args", {}).items()}
        shown |= {name: value for name, value in values.items() if name != "env_args"}
        data = QueryDict(mutable=True)
        data.update({name: spell(value) for name, value in shown.items()})
        return cls(exhibit, data)

    def sections(self) -> dict[str, list[forms.BoundField]]:
        names = {
            "When to stop": STOPS,
            "The search": ("variant", *TUNED, "episode_length"),
            "Reward": ("alive_shift", "reward_clip", *(f for f in self.fields if ENV_ARG in f)),
            "Seeds": ("seed", "seeds"),
        }
        return {title: [self[name] for name in section] for title, section in names.items()}

    def more(self) -> list[forms.BoundField]:
        shown = {field.name for section in self.sections().values() for field in section}
        return [field for field in self if field.name not in (*shown, "name")]

    def _check(self) -> Order | None:
        self.full_clean()
        unknown = {k: v for k, v in self.data.items() if k not in (*self.fields, *_OWN_FIELDS)}
        values = {k: v for k, v in (self.filled() | unknown).items() if k not in _OWN_FIELDS}
        weights = {k.removeprefix(ENV_ARG): values.pop(k) for k in list(values) if ENV_ARG in k}
        seeds = self.filled().get("seeds", 1)
        try:
            order = orders.check(self.exhibit.id, values | {"env_args": weights}, seeds)
            # A value that is named is fixed, while the preset's own may warm up or decay.
            preset = _preset(self.exhibit, order.given)
            given = {k: v for k, v in order.given.items() if k not in preset or v != preset[k]}
            order = orders.check(self.exhibit.id, given, seeds)
        except Refusal as refusal:
            self.refuse(refusal)
            return None
        if not self.fields["steps"].widget.attrs.get("placeholder") and order.settings.steps:
            self.fields["steps"].widget.attrs["placeholder"] = (
                f"preset: {abbreviate(order.settings.steps)}"
            )
        return None if self.errors else order


def _preset(exhibit: Exhibit, values: Mapping[str, Any]) -> dict[str, Any]:
    """What the fields that are filled in would be, were they left empty."""
    with suppress(Refusal):
        settings = orders.check(exhibit.id, {"variant": values.get("variant") or None}).settings
        preset = {name: getattr(settings, name) for name in FILLED}
        if values.get("directions", preset["directions"]) != preset["directions"]:
            del preset["top"]  # it would follow the directions
        return preset
    return {}


def _field(name: str) -> forms.Field:
    setting = OFFERED[name]
    explanation = setting.metadata["description"]
    words = ["true", "false"] if name in SWITCHES else choices(setting.type)
    if not words:
        return _text(name, explanation, "" if setting.default is None else spell(setting.default))
    options = {"": "default", **{word: word for word in words}}
    if name == "variant":
        options = {"": "Canter's own (recommended)", "paper": "paper: its choice for this task"}
        options |= {word: f"{word}: {_describe(VARIANTS[word])}" for word in words}
    widget = forms.Select(choices=options.items())
    return forms.CharField(required=False, help_text=explanation, widget=widget)


def _describe(variant: Variant) -> str:
    traits = ("scaled steps", "normalised inputs", "top directions")
    return ", ".join(itertools.compress(traits, variant)) or "basic random search"


def _text(name: str, explanation: str, placeholder: str = "") -> forms.Field:
    widget = forms.TextInput({"placeholder": placeholder, "autocomplete": "off"})
    label = forms.utils.pretty_name(name)
    return forms.CharField(label=label, required=False, help_text=explanation, widget=widget)
