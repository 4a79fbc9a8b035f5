"""A run's settings as text: as a table, as differences from other runs, and as a command."""

import shlex
from collections.abc import Sequence
from dataclasses import fields, replace

from canter.runs import Run
from canter.settings.model import SWITCHES, VENUE, Settings
from canter.settings.parse import literal
from canter.wording import spell

_FIELDS = [field for field in fields(Settings) if field.metadata and field.name not in VENUE]
UNSET = "-"


def table(settings: Settings) -> dict[str, str]:
    values = {field.name: getattr(settings, field.name) for field in _FIELDS}
    values["end_on_fall"] = settings.end_on_fall or None  # it concerns one task
    values = {"task": settings.task} | {k: v for k, v in values.items() if v is not None}
    values |= {f"env_args.{key}": value for key, value in settings.env_args.items()}
    return {name: spell(value) for name, value in values.items()}


def differences(all_settings: Sequence[Settings]) -> dict[str, list[str]]:
    tables = list(map(table, all_settings))
    names = dict.fromkeys(name for each in tables for name in each)
    rows = {name: [each.get(name, UNSET) for each in tables] for name in names}
    return {name: row for name, row in rows.items() if len(set(row)) > 1}


def shared(all_settings: Sequence[Settings]) -> dict[str, str]:
    differing = differences(all_settings)
    return {name: text for name, text in table(all_settings[0]).items() if name not in differing}


def is_exact(run: Run) -> bool:
    """Whether `command` also picks the same best policy. Only a target can force that choice."""
    return not (run.manifest.stops_changed and run.result and run.result.stopped == "target")


def command(run: Run) -> str:
    """It names the values that a preset chose, so that it outlasts a retuning."""
    settings, result = run.settings, run.result
    # A clock, a callback or a stop that came later would not end it at the same point again.
    if result and result.stopped == "target" and is_exact(run):
        count = result.iterations if settings.time else settings.iterations
        settings = replace(settings, time=None, iterations=count)
    elif result and (settings.time or result.stopped == "callback" or run.manifest.stops_changed):
        settings = replace(
            settings, iterations=result.iterations, steps=None, time=None, target=None
        )
    return command_for(settings)


def command_for(settings: Settings, seeds: int = 1) -> str:
    """With several seeds, a study's."""
    words = ["canter", "train", settings.task]
    if seeds > 1:
        words = ["canter", "study", settings.task, "--seeds", str(seeds)]
    for key, value in settings.env_args.items():
        is_bare = isinstance(value, str) and literal(value.strip()) == value
        words += ["--env-arg", f"{key}={value if is_bare else repr(value)}"]
    for field in _FIELDS:
        flag, value = field.name.replace("_", "-"), getattr(settings, field.name)
        if value == (0 if seeds > 1 and field.name == "videos" else field.default):
            continue
        if field.name in SWITCHES:
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif (text := spell(value)).startswith("-"):  # apart, it could pass for a flag
            words.append(f"--{flag}={text}")
        else:
            words += [f"--{flag}", text]
    return shlex.join(words)
