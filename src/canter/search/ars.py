"""Algorithms 1 and 2 of Mania, Guy and Recht (2018).

"Simple random search provides a competitive approach to reinforcement learning".
Shapes use S starts, N directions and W weights. An axis of length 2 is plus, then minus.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Variant(NamedTuple):
    divide_by_spread: bool
    normalize: bool
    keeps_top: bool


VARIANTS = {
    "brs": Variant(divide_by_spread=False, normalize=False, keeps_top=False),
    "v1": Variant(divide_by_spread=True, normalize=False, keeps_top=False),
    "v1-t": Variant(divide_by_spread=True, normalize=False, keeps_top=True),
    "v2": Variant(divide_by_spread=True, normalize=True, keeps_top=False),
    "v2-t": Variant(divide_by_spread=True, normalize=True, keeps_top=True),
}


@dataclass(frozen=True)
class Algorithm:
    learning_rate: float
    noise: float
    directions: int
    top: int
    episode_length: int
    divide_by_spread: bool
    normalize: bool

    # The rest is not in the paper.
    shared_resets: bool  # both episodes of a direction start alike
    final_top: int
    first_length: int
    warmup: int  # iterations
    starts: int
    most_starts: int  # in any later race
    heat: int  # iterations before a race's first cut
    decay: int = 0  # iterations after the warm-up in which the step halves; 0 for never

    def top_at(self, age: int) -> int:
        """Following only the very best finds a fast gait. Following more makes it reliable."""
        return round(self.top + (self.final_top - self.top) * self._warmth(age) ** 2)

    def length_at(self, age: int) -> int:
        """Short episodes are enough to tell the first steps apart."""
        growth = (self.episode_length - self.first_length) * self._warmth(age)
        return round(self.first_length + growth)

    def learning_rate_at(self, age: int) -> float:
        """Steps that find a gait are too coarse to polish it."""
        slowing = max(age - self.warmup, 0) / self.decay if self.decay else 0.0
        return self.learning_rate / (1 + slowing)

    def _warmth(self, age: int) -> float:
        return age / self.warmup if age < self.warmup else 1.0


def perturb(
    algorithm: Algorithm, weights: NDArray[np.floating], deltas: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The (S, 2, N, W) policies to try: (S, W) `weights` plus and minus `noise * deltas`."""
    centres = weights.astype(np.float32)[:, None]
    policies = np.empty((len(deltas), 2, *deltas.shape[1:]), np.float32)
    plus, minus = policies[:, 0], policies[:, 1]
    offsets = np.multiply(deltas, algorithm.noise, out=minus)  # borrowed, to save a copy
    np.add(centres, offsets, out=plus)
    np.subtract(centres, offsets, out=minus)
    return policies


def kept(returns: NDArray[np.floating], top: int) -> NDArray[np.intp]:
    """The directions that make the update, given their (2, N) returns."""
    return np.argsort(-returns.max(axis=0), kind="stable")[:top]


def step(
    algorithm: Algorithm, age: int, deltas: NDArray[np.float32], returns: NDArray[np.float64]
) -> NDArray[np.float64] | None:
    """What to add to one start's weights, given the (2, N) returns. None if they hold no signal."""
    best = kept(returns, algorithm.top_at(age))
    kept_returns = returns[:, best]
    plus, minus = kept_returns
    gains = plus - minus
    spread = kept_returns.std() if algorithm.divide_by_spread else 1.0
    if not (spread and gains.any()):
        return None
    gains *= algorithm.learning_rate_at(age) / (len(best) * spread)
    # Unlike matmul, einsum stays out of BLAS, whose rounding varies with its thread count.
    change: NDArray[np.float64] = np.einsum("d,dw->w", gains, deltas[best])
    return change


def demote(returns: NDArray[np.float64], diverged: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Give diverged episodes the worst return: where rewards are costs, an early end would win."""
    return np.where(diverged, returns.min(), returns)
