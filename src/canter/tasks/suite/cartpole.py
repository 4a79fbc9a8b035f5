"""cartpole: a cart on a rail, with a pole that starts upright or hanging."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.tasks import draws
from canter.tasks.suite.task import SuiteTask, at_least, bell

POLE = -1  # among the bodies
START_NOISE = 0.01
UPRIGHT_START = (0.1, 0.034)  # the most that the cart (m) and the pole (rad) are off centre
FAR, FAST = 2.0, 5.0  # m of the cart, and rad/s of the pole


class Swingup(SuiteTask):
    def reset(self, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        noise = draws.uniform(seeds, 8)
        states = START_NOISE * draws.normal(noise[:, :4], noise[:, 4:])
        states[:, 1] += math.pi
        return states

    def senses(self, data: Data) -> dict[str, Iterable[Scalar]]:
        sine, _, cosine = data.xmat[POLE, :, 2]
        return {"position": [data.qpos[0], cosine, sine], "velocity": data.qvel}

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        upright = (1 + data.xmat[POLE, 2, 2]) / 2
        central = at_least(1 / 2, bell(data.qpos[0], FAR))
        calm = at_least(1 / 2, bell(data.qvel[1], FAST))
        gentle = at_least(4 / 5, ops.maximum(1 - action[0] * action[0], 0.0))
        return upright * central * calm * gentle


class Balance(Swingup):
    def reset(self, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        noise = draws.uniform(seeds, 6)
        qvel = START_NOISE * draws.normal(noise[:, 2:4], noise[:, 4:])
        return np.hstack([noise[:, :2] * UPRIGHT_START, qvel])
