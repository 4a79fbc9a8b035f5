"""An iteration's policies, as the recipe that makes them: small enough to send to any machine."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from canter.search import ars
from canter.search.randomness import draw_deltas


@dataclass(frozen=True, eq=False)
class Proposal:
    algorithm: ars.Algorithm
    seed: int
    iteration: int
    centres: NDArray[np.float32]  # (S, W) the weights of each start
    directions: range  # all N of each start, or some

    @cached_property
    def deltas(self) -> NDArray[np.float32]:
        """(S, directions, W)"""
        (starts, size), each = self.centres.shape, self.algorithm.directions
        first, stop = self.directions.start, self.directions.stop
        rows = [range(start * each + first, start * each + stop) for start in range(starts)]
        return draw_deltas(self.seed, self.iteration, rows, size)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "deltas"}

    def policies(self) -> NDArray[np.float32]:
        """Start by start: its plus policies, then its minus ones."""
        perturbed = ars.perturb(self.algorithm, self.centres, self.deltas)
        return perturbed.reshape(-1, self.centres.shape[1])

    def part(self, directions: slice) -> "Proposal":
        return replace(self, directions=self.directions[directions])
