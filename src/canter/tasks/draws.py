"""Random numbers for many episodes at once, each episode's from its own seed alone."""

import numpy as np
from numpy.typing import NDArray

# After SplitMix64 (Steele, Lea and Flood, 2014), whose nth number is a hash of the seed and n. A
# whole batch takes a few array operations, where a Generator for each episode would outlast the
# physics.
_PER_SEED, _PER_DRAW = np.uint64(0xD1342543DE82EF95), np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def random_bits(seeds: NDArray[np.uint64], count: int) -> NDArray[np.uint64]:
    """(episodes, count)"""
    bits = np.add.outer(seeds * _PER_SEED, np.arange(1, count + 1, dtype=np.uint64) * _PER_DRAW)
    for shift, multiplier in _ROUNDS:
        bits ^= bits >> shift
        bits *= multiplier
    return np.asarray(bits ^ (bits >> 31))


def uniform(seeds: NDArray[np.uint64], count: int) -> NDArray[np.float64]:
    """(episodes, count) in [-1, 1)."""
    return (random_bits(seeds, count).view(np.int64) >> 11) * 2.0**-52


def normal(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """From two independent draws of `uniform`, by the Box-Muller transform."""
    return np.asarray(np.sqrt(-2 * np.log(0.5 - 0.5 * first)) * np.cos(np.pi * second))
