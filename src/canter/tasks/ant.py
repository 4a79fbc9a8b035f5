"""Ant: four legs in three dimensions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.tasks.task import Range, UprightRunner


@dataclass(frozen=True, kw_only=True)
class Ant(UprightRunner):
    ctrl_cost_weight: float = 0.5
    contact_cost_weight: float = 5e-4
    main_body: int | str = 1
    healthy_z_range: Range = (0.2, 1.0)
    contact_force_range: Range = (-1.0, 1.0)
    reset_noise_scale: float = 0.1
    include_cfrc_ext_in_observation: bool = True

    normal_velocity_noise = True

    def observe(self, data: Data) -> Iterable[Scalar]:
        return [*self.posture(data, horizontal=2), *data.qvel, *self.felt_forces(data).flat]

    def progress(self, data: Data) -> Scalar:
        return data.xpos[self.model.body(self.main_body).id, 0]

    def healthy(self, data: Data) -> Scalar:
        lowest, highest = self.healthy_z_range
        return (lowest <= data.qpos[2]) & (data.qpos[2] <= highest)

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        return super().reward(data, action, speed) - self.contact_cost(data)

    def contact_forces(self, data: Data) -> Vector:
        return np.asarray(ops.clip(data.cfrc_ext, *self.contact_force_range))

    def felt_forces(self, data: Data) -> Vector:
        return (
            self.contact_forces(data)[1:] if self.include_cfrc_ext_in_observation else np.empty(0)
        )

    def contact_cost(self, data: Data) -> Scalar:
        return self.contact_cost_weight * ops.sum_of_squares(self.contact_forces(data).flat)


@dataclass(frozen=True, kw_only=True)
class AntV4(Ant):
    use_contact_forces: bool = False

    pays_for_the_fall = True

    def felt_forces(self, data: Data) -> Vector:
        return self.contact_forces(data) if self.use_contact_forces else np.empty(0)

    def contact_cost(self, data: Data) -> Scalar:
        return super().contact_cost(data) if self.use_contact_forces else 0.0
