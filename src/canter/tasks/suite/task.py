"""What the suite's compiled tasks have in common."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.physics.data import Data
from canter.tasks import draws
from canter.tasks.task import Task


class SuiteTask(Task):
    """It takes no arguments, never terminates, and pays between 0 and 1 for each step."""

    sees_fresh_data = True

    def senses(self, data: Data) -> dict[str, Iterable[Scalar]]:
        """The parts of the observation, under their stock names."""
        raise NotImplementedError

    def observe(self, data: Data) -> Iterable[Scalar]:
        senses = self.senses(data)
        return [x for name in sorted(senses) for x in senses[name]]  # as Gymnasium's Dict does

    def at_rest(self, episodes: int) -> NDArray[np.float64]:
        """(episodes, nq + nv) copies of the model's own pose."""
        return np.tile(np.append(self.model.qpos0, np.zeros(self.model.nv)), (episodes, 1))

    def scatter(
        self, seeds: NDArray[np.uint64], joints: NDArray[np.bool_], ranges: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """States at rest, with the chosen joints anywhere in their rows of `ranges`."""
        states, (low, high) = self.at_rest(len(seeds)), ranges[joints].T
        shares = (draws.uniform(seeds, len(low)) + 1) / 2
        states[:, self.model.jnt_qposadr[joints]] = low + shares * (high - low)
        return states

    def forward_speed(self, data: Data) -> Scalar:
        """Of the robot's centre of mass."""
        return data.subtree_linvel[self.model.body("torso").id, 0]


def bell(error: Scalar, width: float) -> Scalar:
    """1 for no error, and a tenth for an error of `width`."""
    return ops.exp(error * error * (math.log(0.1) / width**2))


def ramp(x: Scalar, goal: float) -> Scalar:
    """The share of the goal that has been reached."""
    return ops.clip(x / goal, 0.0, 1.0)


def at_least(floor: float, score: Scalar) -> Scalar:
    """A score from 0 to 1, squeezed to begin at `floor`, so that it cannot wipe out a product."""
    return floor + (1 - floor) * score
