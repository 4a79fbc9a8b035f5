"""Contacts with planes. Each acts on one link, so the solver takes it as inertia on that link.

A contact's code runs only while some lane touches. In the other lanes its weights are zero, and it
adds exact zeros, so no lane can tell what its neighbours are doing.
"""

import numpy as np

from canter.jit import flow, ops
from canter.jit.graph import Scalar, is_zero
from canter.jit.memory import Kept, Vector
from canter.physics import collision, spatial
from canter.physics.active_set import Rule, WarmStart, one_sided, starting_weight
from canter.physics.collision import Probe
from canter.physics.kinematics import Kinematics
from canter.physics.model import WORLD, Model
from canter.physics.pairs import Pair
from canter.physics.spatial import TINY, at_point, vector, zeros


class PlaneContact:
    def __init__(self, model: Model, motion: Kinematics, pair: Pair, probe: Probe, warm: WarmStart):
        self.body = int(model.mj.geom_bodyid[pair.geoms[1]])
        self.link = model.body_link[self.body]
        plane, frame = model.geom_frames[pair.geoms[0]], motion.frames[self.link]
        normal = _normal(model, motion, pair)
        # In world axes, where the distance walked along the plane drops out without rounding.
        level = plane.locate(motion.reference.pos)[2] + normal @ frame.pos
        dist = level + normal @ frame.mat @ probe.center - probe.radius
        touching = dist < pair.margin
        self.near = flow.any_lane(touching)

        # Cleared outside the branch, so that a lane's warm start does not depend on it being taken.
        self._stiffness = warm.variable()
        last_stiffness = self._stiffness.get()
        self._stiffness.set(0.0)
        with flow.when(self.near):
            point = frame.place(probe.center) - normal * (probe.radius + dist / 2)
            velocity = at_point(motion.cvel[self.link], point)
            stiffness, spring = pair.softness.at_depth(pair.margin - dist)
            stiffness = ops.where(touching, stiffness, 0.0)
            self._stiffness.set(stiffness)

            tangents = _tangents(model, motion, pair, probe)
            edges, self._shares = _edges(pair, normal, tangents, velocity)
            self._weights = [warm.variable() for _ in edges]
            aref = spring - edges @ velocity * pair.softness.damper
            for weight, share, reference in zip(self._weights, self._shares, aref, strict=True):
                starting_weight(weight, last_stiffness > 0.0, stiffness * share, reference)
            self._point, self._edges, self._aref = Kept(point), Kept(edges), Kept(aref)

    def stiffen(self, load: Vector) -> Vector:
        """Add the pushing rows to a link's load: its inertia and wrench."""

        def add(load: Vector) -> Vector:
            point, edges = self._point.get(), self._edges.get()
            weighted = edges.T * vector(*(weight.get() for weight in self._weights))
            more = spatial.inertia_at(point, spatial.symmetric_product(weighted, edges.T))
            wrench = spatial.wrench_at(point, weighted @ self._aref.get())
            return np.asarray(load + np.column_stack([more, wrench]))

        return flow.update_when(self.near, load, add)

    def revise(self, cacc: Vector, rule: Rule) -> None:
        with flow.when(self.near):
            rows = zip(self._weights, self._shares, self._residuals(cacc), strict=True)
            stiffness = self._stiffness.get()
            rule([one_sided(weight, stiffness * share, r) for weight, share, r in rows])

    def wrench(self, cacc: Vector) -> Vector:
        """On the body, once the solver has converged."""

        def push(_: Vector) -> Vector:
            forces = -vector(*(weight.get() for weight in self._weights)) * self._residuals(cacc)
            return spatial.wrench_at(self._point.get(), forces @ self._edges.get())

        return flow.update_when(self.near, zeros(6), push)

    def _residuals(self, cacc: Vector) -> Vector:
        acceleration = at_point(cacc, self._point.get())
        return np.asarray(self._edges.get() @ acceleration - self._aref.get())


class LinkContacts:
    """All of one link's contacts. Most links are clear of the ground, and one branch skips them."""

    def __init__(self, members: list[PlaneContact]):
        self.members = members
        self._near = ops.any_of(contact.near for contact in members)

    def stiffen(self, load: Vector) -> Vector:
        def add(load: Vector) -> Vector:
            for contact in self.members:
                load = contact.stiffen(load)
            return load

        return flow.update_when(self._near, load, add) if self.members else load

    def revise(self, cacc: Vector, rule: Rule) -> None:
        if self.members:
            with flow.when(self._near):
                for contact in self.members:
                    contact.revise(cacc, rule)


def plane_contacts(
    model: Model, motion: Kinematics, pairs: list[Pair], warm: WarmStart
) -> list[LinkContacts]:
    contacts = []
    for pair in pairs:
        geom = pair.geoms[1]
        # In the link's frame the geom is a constant.
        normal = _normal(model, motion, pair) @ motion.frames[model.geom_link[geom]].mat
        find = collision.AGAINST_PLANE[pair.shapes[1]]
        probes = find(model.geom_frames[geom], model.mj.geom_size[geom], normal)
        contacts += [PlaneContact(model, motion, pair, probe, warm) for probe in probes]
    links = range(len(model.links))
    return [LinkContacts([c for c in contacts if c.link == link]) for link in links]


def _normal(model: Model, motion: Kinematics, pair: Pair) -> Vector:
    return np.asarray(motion.frames[WORLD].mat @ model.geom_frames[pair.geoms[0]].mat[:, 2])


def _tangents(model: Model, motion: Kinematics, pair: Pair, probe: Probe) -> tuple[Vector, Vector]:
    normal = model.geom_frames[pair.geoms[0]].mat[:, 2]
    world = motion.frames[WORLD].mat
    first, second = (world @ tangent for tangent in collision.default_tangents(normal, np.eye(3)))
    if probe.heading is None:
        return first, second
    heading = motion.frames[model.geom_link[pair.geoms[1]]].mat @ probe.heading
    along, across = heading @ first, heading @ second
    if is_zero(along) or is_zero(across):
        return first, second  # a quarter turn leaves the pyramid as it is
    along = along + 100 * TINY  # for a heading straight at the plane
    along, across = vector(along, across) / spatial.norm(vector(along, across))
    return first * along + second * across, second * along - first * across


def _edges(
    pair: Pair, normal: Vector, tangents: tuple[Vector, Vector], velocity: Vector
) -> tuple[Vector, list[Scalar]]:
    """The directions of the contact's rows, and how many of MuJoCo's rows each stands for."""
    if pair.condim == 1:
        return np.array([normal]), [1]
    # Where the robot cannot move along a tangent, the two edges that lean that way are one row.
    sliding = [tangent for tangent in tangents if not is_zero(tangent @ velocity)]
    edges = collision.pyramid(normal, sliding, pair.friction)
    merged = pair.rows - len(edges)
    return np.array(edges + [normal] * bool(merged)), [1] * len(edges) + [merged] * bool(merged)
