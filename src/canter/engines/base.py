"""What every engine takes and gives. Shapes use E episodes, n inputs and W weights."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from canter.network import LINEAR, Network
from canter.spaces import Spaces


@dataclass(frozen=True)
class Batch:
    """Episodes to play. Each feeds `(observation - mean) * scale` to its own network."""

    weights: NDArray[np.floating]  # (E, W)
    # (G, n), for G equal groups of consecutive episodes; or (n,) for all alike.
    mean: NDArray[np.floating]
    scale: NDArray[np.floating]
    seeds: NDArray[np.uint64]  # (E,); equal seeds give equal resets
    episode_length: int
    alive_shift: float = 0.0
    reward_clip: float = math.inf
    reward_floor: float = -math.inf
    network: Network = LINEAR
    refereed: bool = False  # the gymnasium engine is to take no shortcut

    @property
    def reward_bounds(self) -> tuple[float, float]:
        """Of a search reward, after the shift."""
        return max(self.reward_floor, -self.reward_clip), self.reward_clip

    def normalizers(self, dtype: DTypeLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """The (E, n) mean and scale of each episode."""
        mean, scale = (np.atleast_2d(rows).astype(dtype) for rows in (self.mean, self.scale))
        each = len(self.weights) // max(len(mean), 1)
        return mean.repeat(each, axis=0), scale.repeat(each, axis=0)


@dataclass(frozen=True)
class Episodes:
    """What became of a batch, in its order. Every number is finite.

    A step diverges if it gives a non-finite observation or reward, or if the physics is unstable.
    It ends its episode and counts in the length, but adds nothing to the returns.
    """

    returns: NDArray[np.float64]  # (E,) the task's own rewards, summed
    search_returns: NDArray[np.float64]  # (E,) each reward shifted, then bounded, then summed
    lengths: NDArray[np.int64]  # (E,)
    diverged: NDArray[np.bool_]  # (E,)
    # Moments of the `lengths` observations that each policy acted on.
    observation_mean: NDArray[np.float64]  # (E, n)
    observation_m2: NDArray[np.float64]  # (E, n) sums of squared deviations from that mean

    def split(self, parts: int) -> list["Episodes"]:
        """Into equal groups of consecutive episodes."""
        size, columns = len(self.lengths) // parts, vars(self).values()
        return [
            Episodes(*(column[part * size : (part + 1) * size] for column in columns))
            for part in range(parts)
        ]


class Engine(Protocol):
    """An episode's result depends on its own policy and seed alone, to the last bit."""

    @property
    def name(self) -> str: ...

    @property
    def spaces(self) -> Spaces: ...

    def play(self, batch: Batch) -> Episodes: ...

    def close(self) -> None: ...
