"""What every engine takes and gives. Shapes use E episodes, n inputs and W weights."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from canter.network import LINEAR, Network
from canter.physics.variation import NOMINAL, Variation
from canter.search.proposal import Proposal
from canter.spaces import Spaces


@dataclass(frozen=True)
class Batch:
    """Episodes to play. Each feeds `(observation - mean) * scale` to its own network."""

    weights: NDArray[np.floating] | Proposal  # (E, W); or (W,) for all alike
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
    end_on_fall: bool = False  # for a PyBullet walker that would go on
    variation: Variation = NOMINAL  # on top of the task's own; only stock MuJoCo takes one

    @property
    def reward_bounds(self) -> tuple[float, float]:
        """Of a search reward, after the shift."""
        return max(self.reward_floor, -self.reward_clip), self.reward_clip

    @property
    def rules(self) -> tuple[object, ...]:
        """What episodes must have in common to share lanes."""
        return self.episode_length, self.alive_shift, self.reward_bounds, self.network

    @property
    def policies(self) -> NDArray[np.floating]:
        """The (E, W) weights of each episode."""
        if isinstance(weights := self.weights, Proposal):
            return weights.policies()
        return weights if weights.ndim > 1 else np.tile(weights, (len(self.seeds), 1))

    def normalizers(self, dtype: DTypeLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """The (E, n) mean and scale of each episode."""
        mean, scale = (np.atleast_2d(rows).astype(dtype) for rows in (self.mean, self.scale))
        each = len(self.seeds) // max(len(mean), 1)
        return mean.repeat(each, axis=0), scale.repeat(each, axis=0)

    def deal(self, count: int) -> list[tuple[NDArray[np.intp], "Batch"]]:
        """Up to `count` shares, each with the rows that it stands for.

        Each takes a like part of every group, since one start may last far longer than another,
        and both episodes of a direction, so that its noise is drawn once.
        """
        weights, groups = self.weights, len(np.atleast_2d(self.mean))
        groups *= 2 if isinstance(weights, Proposal) else 1
        table = np.arange(len(self.seeds)).reshape(groups, -1)
        width = table.shape[1]
        if (count := min(count, width)) <= 1:
            return [(table.ravel(), self)]
        shares = []
        for first, stop in pairwise(width * share // count for share in range(count + 1)):
            rows = table[:, first:stop].ravel()
            if isinstance(weights, Proposal):
                share = replace(self, weights=weights.part(slice(first, stop)))
            else:
                share = replace(self, weights=weights[rows] if weights.ndim > 1 else weights)
            shares.append((rows, replace(share, seeds=self.seeds[rows])))
        return shares

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        """One after another. They must have the same rules."""
        if len(batches) == 1:
            return batches[0]
        parts = [(each.policies, *each.normalizers(float), each.seeds) for each in batches]
        weights, mean, scale, seeds = map(np.concatenate, zip(*parts, strict=True))
        return replace(batches[0], weights=weights, mean=mean, scale=scale, seeds=seeds)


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
    # Moments of the `lengths` observations that each policy acted on, in the engine's precision.
    observation_mean: NDArray[np.floating]  # (E, n)
    observation_m2: NDArray[np.floating]  # (E, n) sums of squared deviations from that mean

    def take(self, rows: slice | NDArray[np.intp]) -> "Episodes":
        return Episodes(*(column[rows] for column in vars(self).values()))

    def split(self, parts: int) -> list["Episodes"]:
        """Into equal groups of consecutive episodes."""
        size = len(self.lengths) // parts
        return [self.take(slice(part * size, (part + 1) * size)) for part in range(parts)]

    @staticmethod
    def gather(count: int, parts: Iterable[tuple[NDArray[np.intp], "Episodes"]]) -> "Episodes":
        """Put the episodes of `Batch.deal`'s shares back in their rows."""
        whole: list[NDArray[Any]] = []
        for rows, part in parts:
            columns = vars(part).values()
            whole = whole or [np.empty((count, *each.shape[1:]), each.dtype) for each in columns]
            for target, column in zip(whole, columns, strict=True):
                target[rows] = column
        return Episodes(*whole)


class Engine(Protocol):
    """An episode's result depends on its own policy and seed alone, to the last bit."""

    @property
    def name(self) -> str: ...

    @property
    def spaces(self) -> Spaces: ...

    def play(self, batch: Batch) -> Episodes: ...

    def close(self) -> None: ...
