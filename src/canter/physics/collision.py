"""The narrow phase: where two shapes come closest."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from canter.jit import ops
from canter.jit.graph import Scalar, current, is_zero
from canter.jit.memory import Vector
from canter.physics.spatial import TINY, Frame, cross, norm, vector


@dataclass(frozen=True)
class Probe:
    """A sphere, perhaps of no radius, that touches a plane where its geom would."""

    center: Vector
    radius: float = 0.0
    heading: Vector | None = None  # the direction that the friction pyramid lines up with


# Each takes a geom's frame and size and the plane's normal, all in the same coordinates.


def _sphere(geom: Frame, size: Vector, _: Vector) -> list[Probe]:
    return [Probe(geom.pos, size[0])]


def _capsule(geom: Frame, size: Vector, _: Vector) -> list[Probe]:
    axis = geom.mat[:, 2]
    return [Probe(geom.pos + axis * end, size[0], axis) for end in (size[1], -size[1])]


def _ellipsoid(geom: Frame, size: Vector, normal: Vector) -> list[Probe]:
    stretched = normal @ geom.mat * size
    return [Probe(geom.place(-stretched * size / norm(stretched)))]


def _box(geom: Frame, size: Vector, normal: Vector) -> list[Probe]:
    """The lower end of each diagonal."""
    diagonals = [geom.mat @ (size * (x, y, 1)) for x in (-1, 1) for y in (-1, 1)]
    return [Probe(geom.pos + _downward(diagonal, normal)) for diagonal in diagonals]


def _cylinder(geom: Frame, size: Vector, normal: Vector) -> list[Probe]:
    """The lowest point of each rim, and two more that make a triangle on the lower one."""
    across, along, axis = geom.mat.T
    axis = _downward(axis, normal)
    # An upright cylinder has no lowest point, and then its own x axis decides.
    slope = vector(TINY * 100 - normal @ across, -(normal @ along))
    rim = geom.mat[:, :2] @ (slope * (size[0] / norm(slope)))
    cap, side = axis * size[1], cross(rim, axis) * (math.sqrt(3) / 2)
    points = (rim + cap, rim - cap, cap - rim / 2 + side, cap - rim / 2 - side)
    return [Probe(geom.pos + point) for point in points]


def _downward(direction: Vector, normal: Vector) -> Vector:
    return np.asarray(direction * ops.where(direction @ normal > 0.0, -1.0, 1.0))


AGAINST_PLANE: dict[str, Callable[[Frame, Vector, Vector], list[Probe]]] = {
    "sphere": _sphere,
    "capsule": _capsule,
    "ellipsoid": _ellipsoid,
    "box": _box,
    "cylinder": _cylinder,
}

# These collide with each other too, as segments with a radius. A sphere's has no length.
ROUNDED = ("sphere", "capsule")


@dataclass(frozen=True)
class Segment:
    center: Vector
    axis: Vector  # of unit length, or zero for a sphere
    half_length: Scalar


def closest_points(a: Segment, b: Segment) -> tuple[Vector, Vector]:
    """The point of `a` that is nearest to `b`, and the step from there to the nearest of `b`."""
    apart = b.center - a.center
    cosine, on_a, on_b = a.axis @ b.axis, a.axis @ apart, b.axis @ apart
    s = (on_a - cosine * on_b) / ops.maximum(1.0 - cosine * cosine, TINY)
    s = ops.clip(s, -a.half_length, a.half_length)
    t = ops.clip(cosine * s - on_b, -b.half_length, b.half_length)
    s = ops.clip(cosine * t + on_a, -a.half_length, a.half_length)
    return a.center + a.axis * s, apart + b.axis * t - a.axis * s


def contact_normal(a: Segment, b: Segment, gap: Vector, length: Scalar) -> Vector:
    """Along the gap. Segments that share a plane can cross, and then it points out of the plane."""
    if not any(map(is_zero, gap)):
        return np.asarray(gap / length)
    crossing = length < 100 * float(np.finfo(current().dtype).eps)  # the gap is rounding alone
    across = cross(a.axis, b.axis)
    return np.asarray(ops.where(crossing, across / norm(across), gap / length))


def default_tangents(normal: Vector, world: Vector) -> tuple[Vector, Vector]:
    """MuJoCo's tangents for a contact: the first is the world's y if it can be, or else its z."""
    guide = ops.where(abs(normal @ world[:, 1]) < 0.5, world[:, 1], world[:, 2])
    first = guide - normal * (normal @ guide)
    first = first / norm(first)
    return first, cross(normal, first)


def pyramid(normal: Vector, tangents: Sequence[Vector], friction: Scalar) -> list[Vector]:
    """The directions in which a contact with friction can push."""
    return [normal + tangent * (sign * friction) for tangent in tangents for sign in (1, -1)]
