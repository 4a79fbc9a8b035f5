"""Algorithms 1 and 2 of Mania, Guy and Recht (2018).

"Simple random search provides a competitive approach to reinforcement learning".
Shapes use N directions, n inputs and p outputs. An axis of length 2 is plus, then minus.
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
    divide_by_spread: bool
    normalize: bool
    shared_resets: bool  # both episodes of a direction start alike; not in the paper


def perturb(
    algorithm: Algorithm, weights: NDArray[np.float64], deltas: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The (2, N, p, n) policies to try: `weights` plus and minus `noise * deltas`."""
    centre = weights.astype(np.float32)
    policies = np.empty((2, *deltas.shape), np.float32)
    plus, minus = policies
    offsets = np.multiply(deltas, algorithm.noise, out=minus)  # borrowed, to save a copy
    np.add(centre, offsets, out=plus)
    np.subtract(centre, offsets, out=minus)
    return policies


def step(
    algorithm: Algorithm, deltas: NDArray[np.float32], returns: NDArray[np.float64]
) -> NDArray[np.float64] | None:
    """What to add to the weights, given the (2, N) returns. None if they hold no signal."""
    kept = (-returns.max(axis=0)).argsort(kind="stable")[: algorithm.top]
    kept_returns = returns[:, kept]
    plus, minus = kept_returns
    gains = plus - minus
    spread = kept_returns.std() if algorithm.divide_by_spread else 1.0
    if not (spread and gains.any()):
        return None
    gains *= algorithm.learning_rate / (algorithm.top * spread)
    # Unlike matmul, einsum stays out of BLAS, whose rounding varies with its thread count.
    change: NDArray[np.float64] = np.einsum("d,d...->...", gains, deltas[kept])
    return change


def demote(returns: NDArray[np.float64], diverged: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Give diverged episodes the worst return: where rewards are costs, an early end would win."""
    return np.where(diverged, returns.min(), returns)
