"""A cart that balances one pole, or two."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.tasks.task import GymnasiumTask

STEEPEST_LEAN = 0.2  # radians
LOWEST_TIP, IDEAL_TIP = 1.0, 2.0  # metres
LARGEST_OBSERVED = 10.0


@dataclass(frozen=True, kw_only=True)
class InvertedPendulum(GymnasiumTask):
    reset_noise_scale: float = 0.01

    def observe(self, data: Data) -> Iterable[Scalar]:
        return [*data.qpos, *data.qvel]

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        return ops.where(self.terminated(data), 0.0, 1.0)

    def terminated(self, data: Data) -> Scalar:
        return abs(data.qpos[1]) > STEEPEST_LEAN


class InvertedPendulumV4(InvertedPendulum):
    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        return 1.0


@dataclass(frozen=True, kw_only=True)
class InvertedDoublePendulum(GymnasiumTask):
    healthy_reward: float = 10.0
    reset_noise_scale: float = 0.1

    normal_velocity_noise = True
    constraint_forces_shown: ClassVar[int] = 1

    def observe(self, data: Data) -> Iterable[Scalar]:
        cart, angles = data.qpos[0], data.qpos[1:]
        rates = np.append(data.qvel, data.qfrc_constraint[: self.constraint_forces_shown])
        clipped = ops.clip(rates, -LARGEST_OBSERVED, LARGEST_OBSERVED)
        return [cart, *ops.sin(angles), *ops.cos(angles), *clipped]

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        x, _, height = data.site_xpos[0]
        drop, (lower, upper) = height - IDEAL_TIP, data.qvel[1:3]
        penalty = 0.01 * x * x + drop * drop + 1e-3 * lower * lower + 5e-3 * upper * upper
        return self.bonus(data) - penalty

    def bonus(self, data: Data) -> Scalar:
        return ops.where(self.terminated(data), 0.0, self.healthy_reward)

    def terminated(self, data: Data) -> Scalar:
        return data.site_xpos[0, 2] <= LOWEST_TIP


class InvertedDoublePendulumV4(InvertedDoublePendulum):
    constraint_forces_shown = 3

    def bonus(self, data: Data) -> Scalar:
        return self.healthy_reward
