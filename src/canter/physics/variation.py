"""How one episode's physics differs from the model's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from canter.jit.graph import Scalar


@dataclass(frozen=True)
class Variation:
    """Factors on the model's own numbers. A constant 1 folds away, and so costs nothing."""

    mass: Scalar = 1.0  # of every body, and with it the body's inertia
    friction: Scalar = 1.0  # of every contact
    strength: Scalar = 1.0  # of every actuator: its gains and its limits

    def __mul__(self, other: "Variation") -> "Variation":
        return Variation(**{name: x * getattr(other, name) for name, x in vars(self).items()})

    def fields(self, mj: Any) -> dict[str, NDArray[np.float64]]:
        """The arrays that give stock MuJoCo the same physics. Episodes, if many, come first.

        mj_setConst is not run, so constraints keep the softness that they have in the model.
        """
        scaled = {
            name: np.multiply.outer(factor, getattr(mj, name))
            for factor, names in (
                (self.mass, "body_mass body_inertia body_subtreemass"),
                (self.friction, "geom_friction pair_friction"),
                (self.strength, "actuator_gainprm actuator_biasprm"),
                (self.strength, "actuator_forcerange jnt_actfrcrange tendon_actfrcrange"),
            )
            for name in names.split()
        }
        # MuJoCo takes the inertia of a lone body from here.
        added = np.multiply.outer(self.mass - 1.0, mj.dof_M0 - mj.dof_armature)
        return scaled | {"dof_M0": mj.dof_M0 + added}

    def apply(self, nominal: Any, mj: Any) -> None:
        """Make the MjModel `mj` this variation of `nominal`."""
        for name, values in self.fields(nominal).items():
            getattr(mj, name)[:] = values


NOMINAL = Variation()
