"""Random numbers for many episodes at once, each episode's from its own seed alone."""

import numpy as np
from numpy.typing import NDArray

# SplitMix64 (Steele, Lea and Flood, 2014). Its nth number is a hash of the seed and n, so a whole
# batch takes a few array operations, where a Generator for each episode would outlast the physics.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for shift, multiplier in _ROUNDS:
        bits = (bits ^ (bits >> shift)) * multiplier
    return bits ^ (bits >> 31)


class Draws:
    """Each method gives fresh numbers of shape (episodes, count)."""

    def __init__(self, seeds: NDArray[np.uint64]):
        self._keys = _mix(seeds)[:, None]
        self._drawn = 0

    def bits(self, count: int) -> NDArray[np.uint64]:
        positions = np.arange(self._drawn + 1, self._drawn + 1 + count, dtype=np.uint64)
        self._drawn += count
        return _mix(self._keys + positions * _GOLDEN)

    def uniform(self, count: int) -> NDArray[np.float64]:
        """In [-1, 1)."""
        return (self.bits(count).view(np.int64) >> 11) * 2.0**-52

    def normal(self, count: int) -> NDArray[np.float64]:
        """By the Box-Muller transform."""
        radius, angle = np.hsplit(self.uniform(2 * count), 2)
        return np.asarray(np.sqrt(-2 * np.log((1 - radius) / 2)) * np.cos(np.pi * angle))
