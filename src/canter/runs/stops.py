"""Whether a run has met one of its stops."""

import math

from canter.runs.checkpoint import Checkpoint
from canter.settings.model import Settings


def met_stop(state: Checkpoint, settings: Settings) -> str | None:
    confirmed = state.confirmed_target
    if confirmed is not None and settings.target is not None and confirmed >= settings.target:
        return "target"
    fraction, budget = nearest_budget(state, settings)
    return budget if fraction >= 1 else None


def nearest_budget(state: Checkpoint, settings: Settings) -> tuple[float, str]:
    """The share of it that is spent, and its name."""
    return max(
        (state.search.iteration / (settings.iterations or math.inf), "iterations"),
        (state.search.steps / (settings.steps or math.inf), "steps"),
        (state.seconds / (settings.time or math.inf), "time"),
    )
