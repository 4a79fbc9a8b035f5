"""One iteration of the search: propose, play, learn. Shapes use S starts and N directions."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from canter.engines.base import Batch, Engine, Episodes
from canter.errors import RunError
from canter.runs.documents import Manifest
from canter.search import ars, race
from canter.search.normalizer import Normalizer
from canter.search.proposal import Proposal
from canter.search.randomness import Stream, episode_seeds, start_generator
from canter.search.state import Search, Start
from canter.spaces import Spaces


class Outcome(NamedTuple):
    """Of one start's iteration."""

    diverged: int
    updated: bool
    returns: NDArray[np.float64]  # (2, N) the task's own
    search_returns: NDArray[np.float64]  # (2, N) as the update saw them


def newcomer(manifest: Manifest, spaces: Spaces, number: int) -> Start:
    settings = manifest.settings
    weights = settings.network.initial(spaces, start_generator(settings.seed, number))
    return Start(number, weights, Normalizer.identity(spaces.inputs, settings.inputs))


def iterate(engine: Engine, manifest: Manifest, search: Search) -> tuple[Search, list[Outcome]]:
    """All the starts play in one batch. The outcomes are in the order of the new search's."""
    algorithm = manifest.algorithm
    search = race.line_up(algorithm, partial(newcomer, manifest, engine.spaces), search)
    try:
        proposal = _propose(manifest, search)
        episodes = engine.play(_batch(manifest, search, proposal))
        turns = zip(search.starts, proposal.deltas, episodes.split(len(search.starts)), strict=True)
        starts, outcomes = zip(*(_learn(algorithm, *turn) for turn in turns), strict=True)
    except FloatingPointError:
        raise RunError(
            f"The numbers overflowed in iteration {search.iteration + 1}. Lower learning_rate, "
            "or have the environment end an episode when its state runs away."
        ) from None
    search = replace(
        search,
        starts=starts,
        iteration=search.iteration + 1,
        episodes=search.episodes + len(episodes.lengths),
        steps=search.steps + int(episodes.lengths.sum()),
    )
    return search, list(outcomes)


@np.errstate(over="raise")
def _propose(manifest: Manifest, search: Search) -> Proposal:
    algorithm, seed = manifest.algorithm, manifest.settings.seed
    centres = np.array([start.weights for start in search.starts]).astype(np.float32)
    return Proposal(algorithm, seed, search.iteration, centres, range(algorithm.directions))


def _batch(manifest: Manifest, search: Search, proposal: Proposal) -> Batch:
    algorithm, settings, starts = manifest.algorithm, manifest.settings, search.starts
    assert settings.alive_shift is not None
    each = 2 * algorithm.directions
    seeds = episode_seeds(settings.seed, Stream.SEARCH, len(starts) * each, start=search.episodes)
    if algorithm.shared_resets:
        pairs = seeds.reshape(len(starts), 2, -1)
        pairs[:, 1] = pairs[:, 0]
    return Batch(
        proposal,
        np.array([start.normalizer.mean for start in starts]),
        np.array([start.normalizer.scale for start in starts]),
        seeds,
        algorithm.length_at(search.age),
        settings.alive_shift,
        settings.reward_clip or math.inf,
        settings.lowest_reward,
        settings.network,
        end_on_fall=bool(settings.end_on_fall),
    )


@np.errstate(over="raise")
def _learn(
    algorithm: ars.Algorithm,
    start: Start,
    deltas: NDArray[np.float32],
    episodes: Episodes,
) -> tuple[Start, Outcome]:
    diverged = int(np.count_nonzero(episodes.diverged))
    returns = episodes.search_returns
    moments = episodes.lengths, episodes.observation_mean, episodes.observation_m2
    if diverged:
        returns = ars.demote(returns, episodes.diverged)
        sound = ~episodes.diverged
        moments = moments[0][sound], moments[1][sound], moments[2][sound]

    returns = returns.reshape(2, -1)
    change = ars.step(algorithm, start.age, deltas, returns)
    start = Start(
        start.number,
        start.weights if change is None else start.weights + change,
        start.normalizer.merged(*moments) if algorithm.normalize else start.normalizer,
        start.age + 1,
        race.updated_form(algorithm, start, returns),
    )
    return start, Outcome(diverged, change is not None, episodes.returns.reshape(2, -1), returns)
