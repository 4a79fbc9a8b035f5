"""Randomness belongs to the work, not the worker: all of it is a function of a few counters."""

import math
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

_STREAM_BITS = 3
_CHUNK = 1 << 15  # numbers drawn at a time, so that they stay in the cache


class Stream(IntEnum):
    """What a random number is for. Stored runs depend on these values."""

    NOISE = 0
    SEARCH = 1
    SELECTION = 2  # choosing the best policy
    TARGET = 3  # testing whether the target is reached
    SCORE = 4
    VIDEO = 5
    START = 6  # the first weights of hidden units


def start_generator(seed: int, number: int) -> np.random.Generator:
    return np.random.default_rng([seed, Stream.START, number])


def draw_deltas(seed: int, iteration: int, rows: Sequence[range], size: int) -> NDArray[np.float32]:
    """Standard normal directions: (ranges, rows in each, size), for rising ranges of equal length.

    A row is the same whichever others are drawn.
    """
    bits, pairs = np.random.SFC64([seed, Stream.NOISE, iteration]), -(-size // 2)
    deltas = np.empty((len(rows), len(rows[0]), 2, pairs), np.float32)
    chunk, drawn = max(_CHUNK // size, 1), 0
    for wanted, block in zip(rows, deltas, strict=True):
        if wanted.start > drawn:
            bits.random_raw((wanted.start - drawn) * pairs, output=False)
        for first in range(0, len(block), chunk):
            _fill_normal(block[first : first + chunk], bits)
        drawn = wanted.stop
    return deltas.reshape(*deltas.shape[:2], -1)[..., :size]


def _fill_normal(out: NDArray[np.float32], bits: np.random.BitGenerator) -> None:
    """Box-Muller on (rows, 2, n). It vectorises, and so outruns NumPy's own sampler severalfold."""
    whole = bits.random_raw(out.size // 2).view(np.uint32).reshape(out.shape)
    uniform = ((whole >> 8).view(np.int32) + 1).astype(np.float32) * np.float32(2.0**-24)
    radius = np.sqrt(-2 * np.log(uniform[:, 0]))
    angle = uniform[:, 1] * np.float32(2 * math.pi)
    np.multiply(radius, np.cos(angle), out=out[:, 0])
    np.multiply(radius, np.sin(angle), out=out[:, 1])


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
