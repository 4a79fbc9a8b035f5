"""Stock MuJoCo's arrays in the form that tasks read: the counterpart of `physics.data`."""

from collections.abc import Callable
from typing import Any, cast

import mujoco
import numpy as np
from numpy.typing import NDArray

from canter.physics.data import Data

Array = NDArray[np.float64]

# What a task may read on every engine.
FIELDS = (
    *("qpos", "qvel", "xpos", "xmat", "xipos", "site_xpos", "subtree_com", "cinert", "cvel"),
    *("qfrc_actuator", "qfrc_constraint", "cfrc_ext", "subtree_linvel"),
)
# mj_step leaves these out, unless a sensor needs them.
ON_DEMAND = {"cfrc_ext": mujoco.mj_rnePostConstraint, "subtree_linvel": mujoco.mj_subtreeVel}

# Among MuJoCo's warnings: it has found the state unstable, and silently reset it.
INSTABILITIES = slice(
    int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADQACC) + 1
)


class Readings:
    """`fetch` gives a field of MjData, with any episodes along its last axis."""

    def __init__(self, fetch: Callable[[str], Array], memory: Array) -> None:
        self._fetch, self.memory = fetch, memory

    def __getattr__(self, name: str) -> Array:
        if name not in FIELDS:
            raise AttributeError(f"A task cannot read data.{name}; only {', '.join(FIELDS)}.")
        array = self._fetch(name)
        if name == "xmat":
            array = array.reshape(len(array), 3, 3, *array.shape[2:])
        setattr(self, name, array)
        return array

    def remembering(self, memory: Array) -> "Readings":
        later = Readings(self._fetch, memory)
        vars(later).update(vars(self), memory=memory)
        return later


def readings(fetch: Callable[[str], Array], memory: Array) -> Data:
    return cast(Data, Readings(fetch, memory))


def of_one(model: Any, data: Any, memory: Array, stepped: bool) -> Data:
    """Of an MjData. As in Gymnasium, contact forces are zero until the first step."""

    def fetch(name: str) -> Array:
        if name in ON_DEMAND and (stepped or name != "cfrc_ext"):
            ON_DEMAND[name](model, data)
        return np.asarray(getattr(data, name))

    return readings(fetch, memory)
