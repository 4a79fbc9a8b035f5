"""Vectors, rotations and spatial algebra.

A spatial vector is (angular, linear), as in MuJoCo: a motion is an angular velocity and the
velocity of the point at the origin, and a wrench is a torque about the origin and a force.
Quaternions are (w, x, y, z).
"""

from dataclasses import dataclass

import numpy as np

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector

# Keeps divisions finite, and its square is still a normal float32.
TINY = 1e-18


def vector(*components: Scalar) -> Vector:
    return np.array(components, dtype=object)


def zeros(*shape: int) -> Vector:
    return np.full(shape, 0.0, dtype=object)


def norm(v: Vector) -> Scalar:
    """Never zero, so that it can be divided by."""
    return ops.sqrt(v @ v + TINY * TINY)


def cross(a: Vector, b: Vector) -> Vector:
    return vector(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


def skew(v: Vector) -> Vector:
    """The matrix that takes x to v cross x."""
    return np.array([[0.0, -v[2], v[1]], [v[2], 0.0, -v[0]], [-v[1], v[0], 0.0]], dtype=object)


def symmetric_product(a: Vector, b: Vector) -> Vector:
    """a @ b.T, where that is known to be symmetric: only one triangle is computed."""
    a, b = a.reshape(len(a), -1), b.reshape(len(b), -1)
    product = zeros(len(a), len(a))
    for i in range(len(a)):
        product[i, i:] = product[i:, i] = b[i:] @ a[i]
    return product


@dataclass(frozen=True)
class Frame:
    """A position and orientation. The columns of `mat` are the frame's axes."""

    pos: Vector
    mat: Vector

    def place(self, local: Vector) -> Vector:
        """A point given in this frame, as seen from outside it."""
        return np.asarray(self.pos + self.mat @ local)

    def locate(self, point: Vector) -> Vector:
        """The inverse of `place`."""
        return np.asarray((point - self.pos) @ self.mat)

    def __matmul__(self, local: "Frame") -> "Frame":
        return Frame(self.place(local.pos), self.mat @ local.mat)

    def seen_from(self, other: "Frame") -> "Frame":
        return Frame(other.locate(self.pos), other.mat.T @ self.mat)


IDENTITY = Frame(np.zeros(3), np.eye(3))


def axis_angle_matrix(axis: Vector, angle: Scalar) -> Vector:
    # Split so that a coordinate axis leaves exact ones and zeros.
    along = np.outer(axis, axis)
    return np.asarray(along + (np.eye(3) - along) * ops.cos(angle) + skew(axis) * ops.sin(angle))


def quaternion_matrix(quat: Vector) -> Vector:
    """The quaternion need not have unit length."""
    scaled = skew(quat[1:] * (2.0 / (quat @ quat)))
    return np.asarray(np.eye(3) + scaled * quat[0] - symmetric_product(scaled, skew(quat[1:])))


def turn(quat: Vector, rotation: Vector) -> Vector:
    """The unit quaternion after turning by a rotation vector in its own frame."""
    quat, angle = quat / norm(quat), norm(rotation)
    w, v = ops.cos(angle / 2), rotation * _sin_half_over(angle)
    return vector(quat[0] * w - quat[1:] @ v, *(v * quat[0] + quat[1:] * w + cross(quat[1:], v)))


def rotation_rate(rotation: Vector, angular_velocity: Vector) -> Vector:
    """How fast a rotation vector changes while its frame turns (the inverse of d exp)."""
    angle = norm(rotation)
    bend = (1.0 - 0.5 * ops.cos(angle / 2) / _sin_half_over(angle)) / (angle * angle + 1e-12)
    sideways = cross(rotation, angular_velocity)
    return np.asarray(angular_velocity + sideways * 0.5 + cross(rotation, sideways) * bend)


def _sin_half_over(angle: Scalar) -> Scalar:
    return ops.sin(angle / 2) / angle


def quaternion_axis_angle(quat: Vector) -> tuple[Vector, Scalar]:
    """The shorter way round: the angle is in [0, pi]."""
    length = norm(quat[1:])
    axis = quat[1:] * (ops.where(quat[0] < 0.0, -1.0, 1.0) / length)
    return axis, 2.0 * ops.arctan2(length, abs(quat[0]))


def relative_quaternion(start: Vector, end: Vector) -> Vector:
    """The rotation that takes `start` to `end`, in the frame of `start`."""
    return vector(
        start @ end, *(end[1:] * start[0] - start[1:] * end[0] - cross(start[1:], end[1:]))
    )


def at_point(motion: Vector, point: Vector) -> Vector:
    """The linear part of a motion, moved from the origin to a point."""
    return motion[3:] + cross(motion[:3], point)


def wrench_at(point: Vector, force: Vector, torque: Vector = IDENTITY.pos) -> Vector:
    return vector(*(torque + cross(point, force)), *force)


def cross_motion(a: Vector, b: Vector) -> Vector:
    """The rate at which the motion b changes when it is carried along by the motion a."""
    return vector(*cross(a[:3], b[:3]), *(cross(a[:3], b[3:]) + cross(a[3:], b[:3])))


def inertia_at(point: Vector, linear: Vector, angular: Vector = IDENTITY.mat * 0) -> Vector:
    """The 6x6 inertia about the origin of 3x3 linear and angular inertias at a point."""
    mixed = skew(point) @ linear
    return np.block([[angular + symmetric_product(mixed, skew(point)), mixed], [mixed.T, linear]])
