"""Walker2d: two planar legs that must keep a torso upright."""

from collections.abc import Iterable
from dataclasses import dataclass

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.physics.data import Data
from canter.tasks.task import Range, UprightRunner, inside

FASTEST_OBSERVED = 10.0


@dataclass(frozen=True, kw_only=True)
class Walker2d(UprightRunner):
    ctrl_cost_weight: float = 1e-3
    healthy_z_range: Range = (0.8, 2.0)
    healthy_angle_range: Range = (-1.0, 1.0)
    reset_noise_scale: float = 5e-3

    def observe(self, data: Data) -> Iterable[Scalar]:
        velocity = ops.clip(data.qvel, -FASTEST_OBSERVED, FASTEST_OBSERVED)
        return [*self.posture(data, horizontal=1), *velocity]

    def healthy(self, data: Data) -> Scalar:
        height, lean = data.qpos[1:3]
        return inside(height, self.healthy_z_range) & inside(lean, self.healthy_angle_range)


class Walker2dV4(Walker2d):
    pays_for_the_fall = True
