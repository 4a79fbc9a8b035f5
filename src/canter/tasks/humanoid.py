"""Humanoid, which runs, and HumanoidStandup, which starts on its back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.tasks.task import Range, Runner, UprightRunner, inside


@dataclass(frozen=True, kw_only=True)
class _Figure(Runner):
    """The senses that both tasks share."""

    ctrl_cost_weight: float = 0.1
    reset_noise_scale: float = 1e-2
    include_cinert_in_observation: bool = True
    include_cvel_in_observation: bool = True
    include_qfrc_actuator_in_observation: bool = True
    include_cfrc_ext_in_observation: bool = True

    # Gymnasium's v4 also shows the world body and the free joint, which are always zero.
    shows_zeros: ClassVar[bool] = False

    def observe(self, data: Data) -> Iterable[Scalar]:
        first_body, first_dof = (0, 0) if self.shows_zeros else (1, 6)
        yield from self.posture(data, horizontal=2)
        yield from data.qvel
        if self.include_cinert_in_observation:
            yield from data.cinert[first_body:].flat
        if self.include_cvel_in_observation:
            yield from data.cvel[first_body:].flat
        if self.include_qfrc_actuator_in_observation:
            yield from data.qfrc_actuator[first_dof:]
        if self.include_cfrc_ext_in_observation:
            yield from data.cfrc_ext[first_body:].flat


def _impact_cost(data: Data, weight: float, bounds: Range) -> Scalar:
    return ops.clip(weight * ops.sum_of_squares(data.cfrc_ext.flat), *bounds)


@dataclass(frozen=True, kw_only=True)
class Humanoid(_Figure, UprightRunner):
    forward_reward_weight: float = 1.25
    contact_cost_weight: float = 5e-7
    contact_cost_range: Range = (-math.inf, 10.0)
    healthy_reward: float = 5.0
    healthy_z_range: Range = (1.0, 2.0)

    def progress(self, data: Data) -> Scalar:
        return self.model.body_mass / self.model.body_mass.sum() @ data.xipos[:, 0]

    def healthy(self, data: Data) -> Scalar:
        return inside(data.qpos[2], self.healthy_z_range)

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        impact = _impact_cost(data, self.contact_cost_weight, self.contact_cost_range)
        return super().reward(data, action, speed) - impact


@dataclass(frozen=True, kw_only=True)
class HumanoidV4(Humanoid):
    contact_cost_weight: float = 0.0

    pays_for_the_fall = True
    shows_zeros = True


@dataclass(frozen=True, kw_only=True)
class HumanoidStandup(_Figure):
    forward_reward_weight: float = 0.0
    uph_cost_weight: float = 1.0  # Gymnasium takes it and never uses it
    impact_cost_weight: float = 5e-7
    impact_cost_range: Range = (-math.inf, 10.0)

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        height = data.qpos[2] / self.model.opt.timestep
        impact = _impact_cost(data, self.impact_cost_weight, self.impact_cost_range)
        return super().reward(data, action, speed) + height - impact + 1.0


class HumanoidStandupV4(HumanoidStandup):
    shows_zeros = True
