"""MuJoCo's soft constraint: from solref and solimp to a row's stiffness and reference.

A row with Jacobian J pushes with the force `stiffness * (aref - J qacc)`. MuJoCo calls the
stiffness efc_D.
"""

from typing import NamedTuple

import mujoco
import numpy as np

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.model import Model

SUPPORTED_POWERS = (1, 2)


class Softness(NamedTuple):
    """All numbers, so that a loop over constraints can look them up."""

    mass: Scalar  # the inverse of MuJoCo's approximate inverse inertia along the row
    spring: Scalar
    damper: Scalar
    least: Scalar  # impedance at no depth
    rise: Scalar  # how much it grows
    per_width: Scalar
    midpoint: Scalar
    linear: Scalar  # the two halves of the ramp are `linear * x + bend * x^2`
    bend_in: Scalar
    bend_out: Scalar

    @classmethod
    def of(cls, model: Model, solref: Vector, solimp: Vector, invweight: Scalar) -> "Softness":
        least, most, midpoint = np.clip(solimp[[0, 1, 3]], mujoco.mjMINIMP, mujoco.mjMAXIMP)
        if solref[0] > 0:
            time = max(solref[0], 2 * model.mj.opt.timestep * model.enabled("refsafe"))
            spring, damper = 1 / (most * time * solref[1]) ** 2, 2 / (most * time)
        else:
            spring, damper = -solref[0] / most**2, -solref[1] / most
        width, power = solimp[2], max(solimp[4], 1)
        if width <= mujoco.mjMINVAL:
            width, least, most = 1.0, (least + most) / 2, (least + most) / 2
        ramp = (1, 0, 0) if power == 1 else (0, 1 / midpoint, 1 / (1 - midpoint))
        numbers = (spring, damper, least, most - least, 1 / width, midpoint, *ramp)
        return cls(1 / ops.maximum(invweight, mujoco.mjMINVAL), *map(float, numbers))

    def at_depth(self, depth: Scalar) -> tuple[Scalar, Scalar]:
        """The stiffness, and the spring's part of aref, this far inside the margin."""
        x = ops.minimum(depth * self.per_width, 1.0)
        rest = 1.0 - x
        impedance = ops.where(
            x <= self.midpoint,
            self.least + x * (self.rise * (self.linear + self.bend_in * x)),
            self.least + self.rise - rest * (self.rise * (self.linear + self.bend_out * rest)),
        )
        return self.mass * (impedance / (1.0 - impedance)), self.spring * depth * impedance
