"""The inertia of each link, and the wrench that its present motion takes (Newton-Euler)."""

from dataclasses import dataclass

import numpy as np

from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics import spatial
from canter.physics.model import Mass
from canter.physics.spatial import Frame, at_point, cross


@dataclass(frozen=True)
class Inertia:
    mass: Scalar
    center: Vector
    tensor: Vector  # (3, 3) about the centre

    @classmethod
    def of(cls, mass: Mass, frame: Frame) -> "Inertia":
        # A sphere's worth of inertia needs no turning. Capsules and cylinders have two equal
        # moments, so taking the median out leaves them a single axis to turn.
        median = np.median(mass.moments)
        excess = np.where(np.isclose(mass.moments, median, 1e-12, 0), 0.0, mass.moments - median)
        axes = frame.mat @ mass.axes
        tensor = median * np.eye(3) + spatial.symmetric_product(axes * excess, axes)
        return cls(mass.total, frame.place(mass.center), tensor)

    def times(self, factor: Scalar) -> "Inertia":
        return Inertia(self.mass * factor, self.center, self.tensor * factor)

    def about_origin(self) -> Vector:
        """(6, 6)"""
        return spatial.inertia_at(self.center, self.mass * np.eye(3), self.tensor)

    def wrench_for(self, velocity: Vector, acceleration: Vector) -> Vector:
        spin, center = velocity[:3], self.center
        linear = at_point(acceleration, center) + cross(spin, at_point(velocity, center))
        torque = self.tensor @ acceleration[:3] + cross(spin, self.tensor @ spin)
        return spatial.wrench_at(center, linear * self.mass, torque)
