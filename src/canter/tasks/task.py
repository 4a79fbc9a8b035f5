"""What the lanes engine needs to know about a task besides its model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.tasks import draws

Range = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Task:
    """Its fields are the keyword arguments of the stock environment that it reproduces.

    All methods but `reset` are traced, so they branch with `ops.where`, never on a value.
    """

    model: Any = field(repr=False)  # an MjModel
    frame_skip: int

    # Physics steps with no control, between `reset` and the episode's first observation.
    settling_steps: ClassVar[int] = 0
    # Whether `data` is evaluated again after a step, or lags as mj_step leaves it.
    sees_fresh_data: ClassVar[bool] = False

    def reset(self, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        """(episodes, nq + nv) starting states."""
        raise NotImplementedError

    def observe(self, data: Data) -> Iterable[Scalar]:
        raise NotImplementedError

    def progress(self, data: Data) -> Scalar:
        """How far the robot has come. Its rate over a step is the `speed` given to `reward`."""
        return data.qpos[0]

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        raise NotImplementedError

    def terminated(self, data: Data) -> Scalar:
        return False


@dataclass(frozen=True, kw_only=True)
class GymnasiumTask(Task):
    """Starts from the model's own pose, with a little noise."""

    reset_noise_scale: float

    normal_velocity_noise: ClassVar[bool] = False

    def reset(self, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        nq, nv = self.model.nq, self.model.nv
        noise = draws.uniform(seeds, nq + 2 * nv)
        if self.normal_velocity_noise:
            noise[:, nq:-nv] = draws.normal(noise[:, nq:-nv], noise[:, -nv:])
        states = self.reset_noise_scale * noise[:, :-nv]
        states[:, :nq] += self.model.qpos0
        return states


@dataclass(frozen=True, kw_only=True)
class Runner(GymnasiumTask):
    """Paid for speed, and charged for effort."""

    forward_reward_weight: float = 1.0
    ctrl_cost_weight: float
    exclude_current_positions_from_observation: bool = True

    def posture(self, data: Data, horizontal: int) -> Vector:
        """qpos, without the coordinates that say where on the floor the robot is."""
        return data.qpos[horizontal * self.exclude_current_positions_from_observation :]

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        effort = ops.sum_of_squares(action)
        return self.forward_reward_weight * speed - self.ctrl_cost_weight * effort


@dataclass(frozen=True, kw_only=True)
class UprightRunner(Runner):
    """Also paid for each step that it stays healthy."""

    healthy_reward: float = 1.0
    terminate_when_unhealthy: bool = True

    pays_for_the_fall: ClassVar[bool] = False  # as Gymnasium's v4 does, on the terminating step

    def healthy(self, data: Data) -> Scalar:
        raise NotImplementedError

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        paid = self.healthy(data) | (self.pays_for_the_fall and self.terminate_when_unhealthy)
        return super().reward(data, action, speed) + ops.where(paid, self.healthy_reward, 0.0)

    def terminated(self, data: Data) -> Scalar:
        return ops.logical_not(self.healthy(data)) & self.terminate_when_unhealthy


def inside(x: Scalar, bounds: Range) -> Scalar:
    return (bounds[0] < x) & (x < bounds[1])
