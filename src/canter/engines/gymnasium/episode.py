"""One episode of a policy on a Gymnasium environment."""

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from canter.errors import InputError
from canter.network import LINEAR, Network, forward
from canter.spaces import Spaces, Vector
from canter.tasks.stock import Env

# Beyond this a number counts as non-finite, so that sums of its squares never overflow.
_HUGE = 1e100
# Observations are folded into the moments this many at a time: cheap per step, flat in memory.
_BLOCK = 256

_PORT = "Port the environment to Gymnasium's API; shimmy can wrap one written for the old Gym."


class Episode(NamedTuple):
    """One row of `Episodes`."""

    total: float
    search_total: float
    length: int
    diverged: bool
    observation_mean: Vector
    observation_m2: Vector


@np.errstate(all="ignore")  # overflow is reported as divergence
def play_episode(
    env: Env,
    spaces: Spaces,
    weights: NDArray[np.floating],
    mean: NDArray[np.floating],
    scale: NDArray[np.floating],
    *,
    seed: int,
    episode_length: int,
    alive_shift: float = 0.0,
    reward_bounds: tuple[float, float] = (-math.inf, math.inf),
    network: Network = LINEAR,
    on_step: Callable[[], object] | None = None,
) -> Episode:
    """Act on `(observation - mean) * scale` until the episode ends.

    `on_step` is called after the reset and after each step that did not diverge. Make `env` with
    `time_limit=False`, or its registered limit cuts a longer `episode_length` short. The low
    32 bits of `seed` go to the reset and to the global generators, which many environments use.
    """
    weights, mean, scale = (np.ascontiguousarray(a, np.float64) for a in (weights, mean, scale))
    layers = network.layers(spaces, weights)
    flatten, to_action, step = spaces.flatten, spaces.actions.decode, env.step
    moments = _Moments(spaces.inputs)
    lowest, highest = reward_bounds
    total = search_total = 0.0

    inputs = flatten(_reset(env, int(seed)))
    if not inputs.dot(inputs) < _HUGE**2:
        moments.add(np.zeros(spaces.inputs))
        return Episode(0.0, 0.0, 1, True, *moments.result())
    is_unstable = _instability_check(env)
    if on_step:
        on_step()

    length, diverged = 0, False
    while length < episode_length:
        length += 1
        moments.add(inputs)
        outcome = step(to_action(forward(layers, (inputs - mean) * scale)))
        try:
            observation, reward, terminated, truncated, _ = outcome
            reward, ended = float(reward), bool(terminated or truncated)
        except (TypeError, ValueError) as error:
            raise InputError(
                "step() must return (observation, reward, terminated, truncated, info), with one "
                f"number as the reward: {error}. {_PORT}"
            ) from None
        inputs = flatten(observation)
        if not (abs(reward) < _HUGE and inputs.dot(inputs) < _HUGE**2) or is_unstable():
            diverged = True
            break
        total += reward
        search_total += min(max(reward - alive_shift, lowest), highest)
        if on_step:
            on_step()
        if ended:
            break
    return Episode(total, search_total, length, diverged, *moments.result())


def _reset(env: Env, seed: int) -> Any:
    seed %= 2**32  # all that NumPy's legacy generator takes, and DeepMind Control uses that one
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        outcome: object = env.reset(seed=seed)
    except TypeError as error:
        if "reset() got an unexpected keyword argument" not in str(error):
            raise
        raise InputError(f"reset() must take `seed` and `options`. {_PORT}") from None
    match outcome:
        case (observation, dict()):
            return observation
    raise InputError(f"reset() must return (observation, info). {_PORT}")


def _instability_check(env: Env) -> Callable[[], bool]:
    """MuJoCo resets an unstable simulation and carries on. Only its warning counters tell."""
    import mujoco

    from canter.tasks.readings import INSTABILITIES

    data = getattr(env.unwrapped, "data", None)
    if not isinstance(data, mujoco.MjData):
        return lambda: False
    counters = data.warning.number[INSTABILITIES]
    at_reset = counters.tolist()
    return lambda: bool(counters.tolist() != at_reset)


class _Moments:
    """The mean and the summed squared deviations of a stream of vectors."""

    def __init__(self, size: int) -> None:
        self._block = np.empty((_BLOCK, size))
        self._waiting = 0
        self._count = 0
        self._mean = np.zeros(size)
        self._m2 = np.zeros(size)

    def add(self, vector: Vector) -> None:
        if self._waiting == _BLOCK:
            self._fold()
        self._block[self._waiting] = vector
        self._waiting += 1

    def result(self) -> tuple[Vector, Vector]:
        self._fold()
        return self._mean, self._m2

    def _fold(self) -> None:
        block = self._block[: self._waiting]
        block_mean = block.mean(axis=0)
        gap = block_mean - self._mean
        share = len(block) / (self._count + len(block))
        self._m2 += np.square(block - block_mean).sum(axis=0) + gap * gap * self._count * share
        self._mean += gap * share
        self._count += len(block)
        self._waiting = 0
