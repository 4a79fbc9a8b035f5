"""HalfCheetah: a planar cat that runs, and cannot fall."""

from collections.abc import Iterable
from dataclasses import dataclass

from canter.jit.graph import Scalar
from canter.physics.data import Data
from canter.tasks.task import Runner


@dataclass(frozen=True, kw_only=True)
class HalfCheetah(Runner):
    ctrl_cost_weight: float = 0.1
    reset_noise_scale: float = 0.1

    normal_velocity_noise = True

    def observe(self, data: Data) -> Iterable[Scalar]:
        return [*self.posture(data, horizontal=1), *data.qvel]
