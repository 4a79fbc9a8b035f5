"""The robot at one moment, in the terms that senses, rewards and endings share."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.physics.spatial import TINY
from canter.tasks.taskfile.memory import Layout
from canter.tasks.taskfile.rig import Rig, Spot


def per_row(constants: NDArray[np.float64], rows: Vector) -> NDArray[np.float64]:
    """One constant for each row, shaped to meet rows that may hold many episodes."""
    return constants.reshape(-1, *[1] * (rows.ndim - 1))


def dot(a: Sequence[Scalar] | Vector, b: Sequence[Scalar] | Vector) -> Scalar:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


class Moment:
    """Vectors are in the world's axes. Only what is asked for is computed."""

    def __init__(self, rig: Rig, layout: Layout, data: Data) -> None:
        self.rig, self.data, self._layout = rig, data, layout

    def recall(self, part: str) -> Vector:
        return self.data.memory[self._layout[part]]

    def place_of(self, spot: Spot) -> Vector:
        return np.asarray(getattr(self.data, spot[0])[spot[1]])

    @staticmethod
    def _along(row: Vector, direction: NDArray[np.float64]) -> Scalar:
        """The direction is usually an axis, whose zeros would cost NumPy as much as any number."""
        return sum(row[i] * share for i, share in enumerate(direction.tolist()) if share)

    def in_base_axes(self, vector: Any) -> Vector:
        return np.asarray(dot(self.axes, vector))

    @cached_property
    def axes(self) -> Vector:
        """Of the base, as columns."""
        return np.asarray(self.data.xmat[self.rig.base])

    @cached_property
    def position(self) -> Vector:
        return np.asarray(self.data.xpos[self.rig.base])

    @cached_property
    def spin(self) -> Vector:
        return self.data.cvel[self.rig.base, :3]

    @cached_property
    def velocity(self) -> list[Scalar]:
        """Of the base's origin. MuJoCo's cvel is that of the point at the centre of mass."""
        linear, spin = self.data.cvel[self.rig.base, 3:], self.spin
        arm = self.position - self.data.subtree_com[self.rig.root]
        return [linear[i] + spin[i - 2] * arm[i - 1] - spin[i - 1] * arm[i - 2] for i in range(3)]

    @cached_property
    def uprightness(self) -> Scalar:
        """The cosine of the base's tilt."""
        return self._along(self.axes[2], self.rig.up)

    @cached_property
    def heading(self) -> tuple[Scalar, Scalar]:
        """The sine and cosine of its turn to the left since the start."""
        x, y = (self._along(row, self.rig.forward) for row in self.axes[:2])
        length = ops.sqrt(x * x + y * y + TINY)
        return y / length, x / length

    @cached_property
    def to_goal(self) -> list[Scalar]:
        """From the part that is to reach the point. A point on the map has no height."""
        point, tip = self.recall("point"), self.place_of(self.rig.tip)
        return [point[i] - tip[i] if i < len(point) else 0.0 for i in range(3)]

    @cached_property
    def clock(self) -> tuple[Scalar, Scalar]:
        """The sine and cosine of its phase."""
        file = self.rig.file
        assert file.observation.clock
        angle = self.recall("steps")[0] * (math.tau * file.control.period / file.observation.clock)
        return ops.sin(angle), ops.cos(angle)

    @cached_property
    def joint_positions(self) -> Vector:
        return np.asarray(self.data.qpos[self.rig.qpos_places])

    @cached_property
    def last_action(self) -> Vector:
        return self.recall("actions")[: self.rig.outputs]
