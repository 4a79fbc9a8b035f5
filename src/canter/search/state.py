"""One search, as a plain value."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from canter.policy import Policy
from canter.search.normalizer import Normalizer
from canter.spaces import Spaces


@dataclass(frozen=True, eq=False)
class Search:
    """With the seed and the algorithm, this decides every later iteration."""

    weights: NDArray[np.float64]  # (p, n)
    normalizer: Normalizer
    iteration: int = 0
    episodes: int = 0
    steps: int = 0

    @classmethod
    def from_zero(cls, outputs: int, inputs: int) -> Self:
        return cls(np.zeros(outputs * inputs), Normalizer.identity(inputs))

    def policy(self, spaces: Spaces, task: str) -> Policy:
        return Policy(self.weights, self.normalizer.mean, self.normalizer.scale, spaces, task)
