"""Fill in what the user left open, from the task's preset."""

from dataclasses import replace

from canter.errors import InputError
from canter.search.ars import VARIANTS, Algorithm
from canter.settings.model import BUDGETS, Settings
from canter.spaces import Spaces
from canter.tasks.names import find_task
from canter.tasks.presets import PRESETS, Preset, Tuning
from canter.tasks.stock import TaskSpec, episode_length

_GENERIC = Tuning(learning_rate=0.02, noise=0.03, directions=16, top=8)
FALLBACK = Preset(default=_GENERIC, paper=_GENERIC, steps=1_000_000)

MAX_WEIGHTS = 500_000  # a checkpoint holds every milestone
MAX_BATCH_WEIGHTS = 2**28  # 1 GiB of float32


def resolve(given: Settings) -> tuple[Settings, Algorithm]:
    task = find_task(given.task, given.env_args)
    preset = PRESETS.get(task.name, FALLBACK)
    algorithm = _algorithm(given, preset)
    settings = replace(
        given,
        task=task.id,
        env_args=task.kwargs,
        learning_rate=algorithm.learning_rate,
        noise=algorithm.noise,
        directions=algorithm.directions,
        top=algorithm.top,
        episode_length=given.episode_length or episode_length(task),
        alive_shift=preset.alive_shift if given.alive_shift is None else given.alive_shift,
        out=None,  # a run folder may be moved
    )
    return with_budget(settings), algorithm


def with_budget(settings: Settings) -> Settings:
    """A target alone is no budget: it may never be reached."""
    if any(getattr(settings, name) for name in BUDGETS):
        return settings
    return replace(settings, steps=PRESETS.get(TaskSpec(settings.task).name, FALLBACK).steps)


def check_size(algorithm: Algorithm, spaces: Spaces) -> None:
    weights = spaces.inputs * spaces.outputs
    if weights > MAX_WEIGHTS:
        raise InputError(
            f"A policy for this task has {weights:,} weights, and Canter takes {MAX_WEIGHTS:,} at "
            "most. Wrap the environment to give fewer observations or actions."
        )
    if 2 * algorithm.directions * weights > MAX_BATCH_WEIGHTS:
        raise InputError(
            f"directions = {algorithm.directions} needs over 1 GiB for policies of {weights:,} "
            f"weights. Use {MAX_BATCH_WEIGHTS // (2 * weights)} or fewer."
        )


def _algorithm(given: Settings, preset: Preset) -> Algorithm:
    variant = VARIANTS[given.variant or ("v2-t" if preset.normalize else "v1-t")]
    tuning = preset.paper if given.variant and preset.paper else preset.default
    directions = given.directions or tuning.directions
    kept_share = tuning.top / tuning.directions if variant.keeps_top else 1
    top = given.top or max(1, round(directions * kept_share))
    if top > directions:
        raise InputError(
            f"top = {top} exceeds directions = {directions}. Lower top, or raise directions."
        )
    if top < directions and not variant.keeps_top:
        raise InputError(
            f"The variant {given.variant} keeps all {directions} directions, but top = {top}. "
            "Leave top out, or use v1-t or v2-t."
        )
    return Algorithm(
        learning_rate=given.learning_rate or tuning.learning_rate,
        noise=given.noise or tuning.noise,
        directions=directions,
        top=top,
        divide_by_spread=variant.divide_by_spread,
        normalize=variant.normalize,
        shared_resets=given.variant is None,
    )
