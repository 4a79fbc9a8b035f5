"""What an engine needs to know about a task besides its model."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.physics.variation import NOMINAL, Variation
from canter.tasks import draws

Range = tuple[float, float]

# MuJoCo gives up at an acceleration of 1e10, which one step turns into a velocity of about this.
UNSTABLE = 1e8


class Step(NamedTuple):
    """What a task makes of one step of the physics."""

    observation: list[Scalar] | Vector
    reward: Scalar  # zero if the step diverged
    terminated: Scalar
    diverged: Scalar
    progress: Scalar
    memory: Vector


@dataclass(frozen=True, kw_only=True)
class Task:
    """Its fields are the keyword arguments of its Gymnasium environment.

    All methods but `reset` run on traced numbers, on floats, and on arrays whose last axis counts
    episodes. So they index from the front, and branch with `ops.where`, never on a value.
    """

    model: Any = field(repr=False)  # an MjModel
    frame_skip: int

    # Physics steps with no control, between `reset` and the episode's first observation.
    settling_steps: ClassVar[int] = 0
    # Whether `data` is evaluated again after a step, or lags as mj_step leaves it.
    sees_fresh_data: ClassVar[bool] = False

    @property
    def period(self) -> float:
        """Seconds from one action to the next."""
        return float(self.frame_skip * self.model.opt.timestep)

    @property
    def memory_size(self) -> int:
        """How many numbers of its own an episode carries along, as `data.memory`."""
        return 0

    @property
    def action_bounds(self) -> NDArray[np.float64]:
        """(outputs, 2)"""
        limited = self.model.actuator_ctrllimited[:, None]
        return np.where(limited, self.model.actuator_ctrlrange, (-math.inf, math.inf))

    @property
    def names(self) -> tuple[list[str], list[str]] | None:
        """Of its inputs and outputs. Without them, inputs are recognised by their values."""
        return None

    def reset(self, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        """(episodes, nq + nv + memory_size) starting states."""
        raise NotImplementedError

    def variation(self, memory: Vector) -> Variation:
        """It must not change within an episode."""
        return NOMINAL

    def control(self, memory: Vector, action: Vector) -> Vector:
        """MuJoCo's ctrl."""
        return action

    def remember(self, data: Data, action: Vector) -> Vector:
        """The memory after a step. `observe` sees this one, and `reward` the one before."""
        return data.memory

    def observe(self, data: Data) -> Iterable[Scalar]:
        raise NotImplementedError

    def progress(self, data: Data) -> Scalar:
        """How far the robot has come. Its rate over a step is the `speed` given to `reward`."""
        return data.qpos[0]

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        raise NotImplementedError

    def terminated(self, data: Data) -> Scalar:
        return False

    def conclude(self, data: Data, action: Vector, earlier_progress: Scalar) -> Step:
        """Every engine calls this after stepping the physics."""
        progress, memory = self.progress(data), self.remember(data, action)
        speed = (progress - earlier_progress) / self.period
        seen = self.observe(data.remembering(memory) if len(memory) else data)
        observation = seen if isinstance(seen, np.ndarray) else list(seen)
        reward = self.reward(data, action, speed)
        stable = ops.sum_of_squares(np.concatenate([data.qpos, data.qvel])) < UNSTABLE**2
        sound = stable & (abs(ops.total(observation, reward)) < math.inf)
        reward, diverged = ops.where(sound, reward, 0.0), ops.logical_not(sound)
        return Step(observation, reward, self.terminated(data), diverged, progress, memory)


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
