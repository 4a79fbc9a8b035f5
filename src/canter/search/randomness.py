"""Randomness belongs to the work, not the worker: all of it is a function of a few counters."""

from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

_STREAM_BITS = 3


class Stream(IntEnum):
    """What a random number is for. Stored runs depend on these values."""

    NOISE = 0
    SEARCH = 1
    SELECTION = 2  # choosing the best policy
    TARGET = 3  # testing whether the target is reached
    SCORE = 4
    VIDEO = 5


def draw_deltas(
    seed: int, iteration: int, directions: int, shape: tuple[int, ...]
) -> NDArray[np.float32]:
    """Standard normal directions. Row i is direction i, however many are drawn."""
    rng = np.random.default_rng([seed, Stream.NOISE, iteration])
    return rng.standard_normal((directions, *shape), np.float32)


def episode_seeds(seed: int, stream: Stream, count: int, start: int = 0) -> NDArray[np.uint64]:
    """Episodes `start` to `start + count` of a stream.

    The low bits name the stream, so no two streams share a seed, whatever the run and even in a
    simulator that keeps only 32 bits. The high bits count up from a point that `seed` picks.
    """
    first = (_origin(seed) + start) << _STREAM_BITS | stream
    return np.arange(first, first + (count << _STREAM_BITS), 1 << _STREAM_BITS, dtype=np.uint64)


@lru_cache
def _origin(seed: int) -> int:
    # 59 bits leave room for the stream and the count within a signed 64-bit integer.
    return int(np.random.default_rng(seed).integers(2**59))
