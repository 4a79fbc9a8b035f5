"""The running mean and variance of the observations that search episodes have met."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

MIN_VARIANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Normalizer:
    count: int
    mean: NDArray[np.float64]  # (n,)
    m2: NDArray[np.float64]  # (n,) sums of squared deviations from the mean
    heeded: int | None = None  # how many inputs count, from the first; None for all

    @classmethod
    def identity(cls, inputs: int, heeded: int | None = None) -> Self:
        return cls(0, np.zeros(inputs), np.zeros(inputs), heeded)

    @property
    def scale(self) -> NDArray[np.float64]:
        """1 / standard deviation, or 0 for an input that has not varied or is not heeded."""
        variance = self.m2 / self.count if self.count else np.ones_like(self.m2)
        scale = (variance >= MIN_VARIANCE) / np.sqrt(np.maximum(variance, MIN_VARIANCE))
        scale[self.heeded or len(scale) :] = 0
        return scale

    def merged(
        self, counts: NDArray[np.int64], means: NDArray[np.floating], m2s: NDArray[np.floating]
    ) -> "Normalizer":
        """Take in the moments of E episodes: (E,) counts, (E, n) means and (E, n) m2s.

        Squares are of deviations, never of raw values, so a large offset costs no precision.
        """
        count = self.count + int(counts.sum())
        if count == self.count:
            return self
        sizes, means, m2s = (np.asarray(array, np.float64) for array in (counts, means, m2s))
        mean = (self.count * self.mean + np.einsum("e,en->n", sizes, means)) / count
        within = self.m2 + m2s.sum(axis=0)
        between = self.count * (self.mean - mean) ** 2
        between += np.einsum("e,en->n", sizes, (means - mean) ** 2)
        return Normalizer(count, mean, within + between, self.heeded)
