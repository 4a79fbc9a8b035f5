"""One iteration of the search: propose, play, learn."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from canter.engines.base import Batch, Engine, Episodes
from canter.errors import RunError
from canter.runs.documents import Manifest
from canter.search import ars
from canter.search.randomness import Stream, draw_deltas, episode_seeds
from canter.search.state import Search


class Outcome(NamedTuple):
    diverged: int
    updated: bool
    returns: NDArray[np.float64]  # (2, N) the task's own
    search_returns: NDArray[np.float64]  # (2, N) as the update saw them


def iterate(engine: Engine, manifest: Manifest, search: Search) -> tuple[Search, Outcome]:
    algorithm, seed = manifest.algorithm, manifest.settings.seed
    deltas = draw_deltas(seed, search.iteration, algorithm.directions, search.weights.shape)
    try:
        episodes = engine.play(_propose(manifest, search, deltas))
        return _learn(algorithm, search, deltas, episodes)
    except FloatingPointError:
        raise RunError(
            f"The numbers overflowed in iteration {search.iteration + 1}. Lower learning_rate, "
            "or have the environment end an episode when its state runs away."
        ) from None


@np.errstate(over="raise")
def _propose(manifest: Manifest, search: Search, deltas: NDArray[np.float32]) -> Batch:
    """All the plus episodes, then all the minus ones."""
    algorithm, settings = manifest.algorithm, manifest.settings
    assert settings.episode_length is not None and settings.alive_shift is not None
    count = 2 * algorithm.directions
    seeds = episode_seeds(settings.seed, Stream.SEARCH, count, start=search.episodes)
    if algorithm.shared_resets:
        seeds[algorithm.directions :] = seeds[: algorithm.directions]
    return Batch(
        ars.perturb(algorithm, search.weights, deltas).reshape(count, *search.weights.shape),
        search.normalizer.mean,
        search.normalizer.scale,
        seeds,
        settings.episode_length,
        settings.alive_shift,
        settings.reward_clip or math.inf,
    )


@np.errstate(over="raise")
def _learn(
    algorithm: ars.Algorithm, search: Search, deltas: NDArray[np.float32], episodes: Episodes
) -> tuple[Search, Outcome]:
    diverged = int(np.count_nonzero(episodes.diverged))
    returns = episodes.search_returns
    moments = episodes.lengths, episodes.observation_mean, episodes.observation_m2
    if diverged:
        returns = ars.demote(returns, episodes.diverged)
        sound = ~episodes.diverged
        moments = moments[0][sound], moments[1][sound], moments[2][sound]

    returns = returns.reshape(2, -1)
    change = ars.step(algorithm, deltas, returns)
    search = Search(
        search.weights if change is None else search.weights + change,
        search.normalizer.merged(*moments) if algorithm.normalize else search.normalizer,
        search.iteration + 1,
        search.episodes + returns.size,
        search.steps + int(episodes.lengths.sum()),
    )
    return search, Outcome(diverged, change is not None, episodes.returns.reshape(2, -1), returns)
