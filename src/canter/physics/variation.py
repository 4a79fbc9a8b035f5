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

    def fields(self, mj: Any) -> dict[str, NDArray[np.float64]]:
        """The arrays that give stock MuJoCo the same physics. Episodes, if many, come first.

        mj_setConst is not run, so constraints keep the stiffness that they have in the model.
        """
        scaled = {
            name: np.multiply.outer(factor, getattr(mj, name))
            for factor, names in (
                (self.mass, "body_mass body_inertia body_subtreemass"),
                (self.friction, "geom_friction pair_friction"),
                (self.strength, "actuator_gainprm actuator_biasprm"),
                (self.strength, "actuator_forcerange jnt_actfrcrange tendon_actfrcrange"),
            )
            if _varies(factor)
            for name in names.split()
        }
        if _varies(self.mass):  # MuJoCo takes the inertia of a lone body from here
            scaled["dof_M0"] = np.multiply.outer(self.mass, mj.dof_M0 - mj.dof_armature)
            scaled["dof_M0"] += mj.dof_armature
        return {name: array for name, array in scaled.items() if array.size}


NOMINAL = Variation()


def _varies(factor: Scalar) -> bool:
    return type(factor) is not float or factor != 1.0
