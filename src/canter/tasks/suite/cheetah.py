"""cheetah: a planar cat that is dropped with its legs bent at random, and then runs."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.tasks.suite.task import SuiteTask, ramp

TOP_SPEED = 10.0  # m/s
HEIGHT = 1  # among the joints


class Run(SuiteTask):
    settling_steps = 199  # and the one in `reset`

    def reset(self, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        model, timestep = self.model, self.model.opt.timestep
        states = self.scatter(seeds, model.jnt_limited == 1, model.jnt_range)
        # The stock task takes its first step with the forces of the pose before the legs were
        # bent. That pose is relaxed and off the ground, so the step is a free fall.
        fall = model.opt.gravity[2] * timestep
        states[:, model.nq + HEIGHT] = fall
        states[:, HEIGHT] += fall * timestep
        return states

    def senses(self, data: Data) -> dict[str, Iterable[Scalar]]:
        return {"position": data.qpos[1:], "velocity": data.qvel}

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        return ramp(self.forward_speed(data), TOP_SPEED)
