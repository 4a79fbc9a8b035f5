"""Hopper: Walker2d's task on one leg, with stricter rules for health."""

import math
from dataclasses import dataclass

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.physics.data import Data
from canter.tasks.task import Range, inside
from canter.tasks.walker2d import Walker2d


@dataclass(frozen=True, kw_only=True)
class Hopper(Walker2d):
    healthy_z_range: Range = (0.7, math.inf)
    healthy_angle_range: Range = (-0.2, 0.2)
    healthy_state_range: Range = (-100.0, 100.0)

    def healthy(self, data: Data) -> Scalar:
        tame = (inside(x, self.healthy_state_range) for x in (*data.qpos[2:], *data.qvel))
        return super().healthy(data) & ops.all_of(tame)


class HopperV4(Hopper):
    pays_for_the_fall = True
