"""walker: two planar legs that start in any posture, and must get up before they can walk."""

import math
from collections.abc import Iterable
from typing import ClassVar

import mujoco
import numpy as np
from numpy.typing import NDArray

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.tasks.suite.task import SuiteTask, at_least, bell, ramp

TORSO = 1  # among the bodies
STANDING_HEIGHT = 1.2  # m


class Stand(SuiteTask):
    def reset(self, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        model = self.model
        ranges = np.where(model.jnt_limited[:, None], model.jnt_range, (-math.pi, math.pi))
        return self.scatter(seeds, model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE, ranges)

    def senses(self, data: Data) -> dict[str, Iterable[Scalar]]:
        return {
            "height": [data.xpos[TORSO, 2]],
            "orientations": data.xmat[TORSO:, 0, ::2].flat,  # each body's cosine and sine
            "velocity": data.qvel,
        }

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        shortfall = ops.maximum(STANDING_HEIGHT - data.xpos[TORSO, 2], 0.0)
        upright = (1 + data.xmat[TORSO, 2, 2]) / 2
        return 3 / 4 * bell(shortfall, STANDING_HEIGHT / 2) + upright / 4


class Walk(Stand):
    goal_speed: ClassVar[float] = 1.0  # m/s

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        moving = at_least(1 / 6, ramp(self.forward_speed(data), self.goal_speed))
        return super().reward(data, action, speed) * moving


class Run(Walk):
    goal_speed = 8.0
