"""Check what a visitor asks to train: no module, path or address, and nothing too large."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from canter.analysis import recipe
from canter.errors import InputError, SettingError
from canter.runs.documents import Manifest
from canter.search.ars import Algorithm
from canter.settings.model import MAX_SEED, VENUE, Settings
from canter.tasks import gallery
from canter.tasks.gallery import Exhibit
from canter.tasks.stock import BULLET_MODULE
from canter.training import plan
from canter.web import toolkit

# Where and on what a job runs is the operator's choice.
OFFERED = {
    field.name: field
    for field in fields(Settings)
    if field.metadata and field.name not in ("out", "engine", *VENUE)
}
LIMITS = {
    "iterations": 100_000,
    "steps": 10**10,
    "time": 24 * 3600,
    **dict.fromkeys(("episode_length", "first_length"), 10_000),
    **dict.fromkeys(("directions", "top", "final_top"), 512),
    "starts": 16,
    "hidden": 64,
    "score_episodes": 1000,
    "videos": 8,
}
MAX_SEEDS = 32
MAX_REWARD_WEIGHT = 1000
LONGEST_VALUE = 40
ENV_ARG = "env_args."


class Refusal(InputError):
    """With a message for each field at fault. The key "" is for the request as a whole."""

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems = dict(problems)


@dataclass(frozen=True)
class Order:
    exhibit: Exhibit
    given: dict[str, Any]  # keywords for `train`, in plain JSON
    seeds: int
    settings: Settings  # resolved
    algorithm: Algorithm


def check(task: str, values: Mapping[str, Any], seeds: int = 1) -> Order:
    """`values` may be text, as on the command line. None means the preset's choice."""
    exhibit = find(task)
    values = {name: value for name, value in values.items() if value is not None}
    given: dict[str, Any] = {}
    problems: dict[str, str] = {}
    if not isinstance(weights := values.pop("env_args", {}), dict):
        raise Refusal({"env_args": "env_args should give a number for each name."})
    for name, value in values.items():
        try:
            given[name] = _setting(exhibit, name, value)
        except InputError as error:
            problems[name] = str(error)
    for name, value in weights.items():
        try:
            if (weight := _weight(exhibit, name, value)) != exhibit.reward_weights[name]:
                given.setdefault("env_args", {})[name] = weight
        except InputError as error:
            problems[ENV_ARG + name] = str(error)
    if not 1 <= seeds <= MAX_SEEDS:
        problems["seeds"] = f"seeds = {seeds}: should be from 1 to {MAX_SEEDS}."
    elif given.get("seed", 0) + seeds > MAX_SEED + 1:
        problems["seed"] = f"{seeds} seeds from there would pass {MAX_SEED}. Lower seed."
    if problems:
        raise Refusal(problems)
    return Order(exhibit, given, seeds, *_resolve(exhibit, given))


def check_stored(manifest: Manifest, stops: dict[str, Any]) -> Order:
    """Before a resume, since an imported folder may say anything."""
    searched = {
        name: value for name, value in asdict(manifest.algorithm).items() if name in OFFERED
    }
    task = catalogue_id(manifest.settings.task)
    check(task, values_of(manifest.settings) | stops)
    order = check(task, values_of(manifest.settings) | searched | stops)
    if manifest.algorithm.most_starts > order.algorithm.most_starts:
        raise Refusal({"": "Its later races would be larger than this server allows."})
    return order


def find(task: str) -> Exhibit:
    if exhibit := gallery.find(task):
        return exhibit
    raise Refusal(
        {
            "task": f"{task[: LONGEST_VALUE * 2]!r} is not in the catalogue, and the web app "
            "trains nothing else. Choose from Environments, or use the command line."
        }
    )


def catalogue_id(task: str) -> str:
    """A stored run names PyBullet's module, which the catalogue leaves out."""
    short = task.removeprefix(f"{BULLET_MODULE}:")
    return short if short.endswith("BulletEnv-v0") else task


def command(task: str, given: Mapping[str, Any], seeds: int) -> str:
    """That does the same in a terminal."""
    videos: dict[str, Any] = {"videos": 0} if seeds > 1 else {}
    return recipe.command_for(Settings(task, **videos | dict(given)), seeds)


def values_of(settings: Settings) -> dict[str, Any]:
    """What to ask for to get these settings again."""
    values = {name: getattr(settings, name) for name in (*OFFERED, "env_args")}
    return {name: value for name, value in values.items() if value not in (None, {})}


def _setting(exhibit: Exhibit, name: str, value: Any) -> Any:
    if name not in OFFERED:
        raise InputError(f"{name[:LONGEST_VALUE]!r} is not a setting that the web app offers.")
    if len(str(value)) > LONGEST_VALUE:
        raise InputError(f"{name} is too long. It takes one short value.")
    read = getattr(plan.request({"task": exhibit.id, name: value}), name)
    if name in LIMITS and read > LIMITS[name]:
        raise InputError(
            f"{name} = {value!r}: this server takes {LIMITS[name]:,} at most. "
            "The command line takes more."
        )
    return read


def _weight(exhibit: Exhibit, name: str, value: Any) -> float:
    if name not in exhibit.reward_weights:
        offered = ", ".join(exhibit.reward_weights) or "none"
        raise InputError(
            f"The web app does not pass {name[:LONGEST_VALUE]!r} to an environment. "
            f"For {exhibit.id} it passes {offered}."
        )
    try:
        weight = float(str(value))
    except ValueError:
        weight = math.nan
    if not abs(weight) <= MAX_REWARD_WEIGHT:
        raise InputError(
            f"{name} should be a number from -{MAX_REWARD_WEIGHT} to {MAX_REWARD_WEIGHT}."
        )
    return weight


def _resolve(exhibit: Exhibit, given: dict[str, Any]) -> tuple[Settings, Algorithm]:
    if exhibit.extra and not toolkit.has(exhibit.extra):
        raise Refusal({"task": exhibit.extra.missing(exhibit.id)})
    try:
        outlined = plan.outline(plan.request({"task": exhibit.id, **given}))
        engine: Any = "lanes" if exhibit.is_compiled else "gymnasium"
        return plan.resolve(replace(outlined, engine=engine), exhibit.spaces)
    except SettingError as error:
        raise Refusal({error.setting: str(error)}) from None
    except InputError as error:  # an extra that is installed, but broken
        raise Refusal({"task": str(error)}) from None
