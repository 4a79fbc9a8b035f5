"""The training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

from canter.runs.checkpoint import Checkpoint, Evaluation
from canter.runs.documents import Manifest
from canter.runs.metrics import Row
from canter.runs.writer import Writer
from canter.search.state import Search
from canter.settings.model import Settings
from canter.training import selection, target
from canter.training.arena import Arena
from canter.training.diagnoses import Diagnoses
from canter.training.iteration import Outcome, iterate

SAVE_SECONDS = 2.0


@dataclass(frozen=True)
class Progress:
    """What a callback learns after each iteration. Counters are totals for the run."""

    iteration: int
    episodes: int
    steps: int
    seconds: float
    mean_return: float  # of this iteration's episodes, noise and all
    best_return: float  # of the evaluations so far
    fraction: float  # of the budget that is nearest to running out


Callback = Callable[[Progress], object]


def run_loop(
    arena: Arena,
    manifest: Manifest,
    writer: Writer,
    state: Checkpoint | None,
    callback: Callback | None,
) -> tuple[Checkpoint, str]:
    """Search until a stop is met. Returns the final state, and the name of that stop."""
    settings = manifest.settings
    origin = perf_counter() - (state.seconds if state else 0.0)
    state = state or _begin(arena, settings.seed)
    diagnoses = Diagnoses()
    rows: list[Row] = []
    saved_at = state.seconds
    try:
        while not (stop := met_stop(state, settings)):
            advanced, outcome = _advance(arena, manifest, state, origin)
            rows.append(_row(advanced, outcome))
            state = advanced  # only now does the iteration count, wherever Ctrl-C falls

            diagnoses.after_iteration(state.search.iteration, outcome)
            if state.seconds - saved_at >= SAVE_SECONDS:
                writer.save(state, rows)
                rows, saved_at = [], state.seconds
            if callback and callback(_progress(state, outcome, settings)):
                stop = "callback"
                break
        closing = _closing_evaluation(arena, settings.seed, state)
        state = replace(state, seconds=perf_counter() - origin, closing=closing)
    finally:
        writer.save(state, rows)
    diagnoses.at_end(state, settings, selection.episode_count(arena))
    return replace(state, seconds=perf_counter() - origin), stop


def met_stop(state: Checkpoint, settings: Settings) -> str | None:
    confirmed = state.confirmed_target
    if confirmed is not None and settings.target is not None and confirmed >= settings.target:
        return "target"
    fraction, budget = _nearest_budget(state, settings)
    return budget if fraction >= 1 else None


def _begin(arena: Arena, seed: int) -> Checkpoint:
    spaces = arena.engine.spaces
    search = Search.from_zero(spaces.outputs, spaces.inputs)
    zero = selection.assess(arena, seed, search)
    return Checkpoint(search, 0.0, zero.evaluation, (zero,))


def _advance(
    arena: Arena, manifest: Manifest, state: Checkpoint, origin: float
) -> tuple[Checkpoint, Outcome]:
    seed, goal = manifest.settings.seed, manifest.settings.target
    search, outcome = iterate(arena.engine, manifest, state.search)
    state = replace(state, search=search, seconds=perf_counter() - origin, closing=None)
    if selection.is_due(search, state.latest):
        state = selection.record(state, selection.assess(arena, seed, search))
    if goal is not None and target.is_due(state, outcome, goal):
        state = replace(state, target_test=target.run_test(arena, seed, state, goal))
    return state, outcome


def _closing_evaluation(arena: Arena, seed: int, state: Checkpoint) -> Evaluation:
    if state.latest.iteration == state.search.iteration:
        return state.latest
    return selection.assess(arena, seed, state.search).evaluation


def _nearest_budget(state: Checkpoint, settings: Settings) -> tuple[float, str]:
    return max(
        (state.search.iteration / (settings.iterations or math.inf), "iterations"),
        (state.search.steps / (settings.steps or math.inf), "steps"),
        (state.seconds / (settings.time or math.inf), "time"),
    )


def _row(state: Checkpoint, outcome: Outcome) -> Row:
    search, latest = state.search, state.latest
    evaluation = latest.mean_return if latest.iteration == search.iteration else math.nan
    return Row(
        0, search.iteration, search.episodes, search.steps, state.seconds, evaluation, *outcome
    )


def _progress(state: Checkpoint, outcome: Outcome, settings: Settings) -> Progress:
    return Progress(
        state.search.iteration,
        state.search.episodes,
        state.search.steps,
        state.seconds,
        float(outcome.returns.sum()) / outcome.returns.size,
        state.milestones[-1].evaluation.mean_return,
        min(_nearest_budget(state, settings)[0], 1.0),
    )
