"""An MjModel, recast as a tree with one joint for each link.

A body with three hinges becomes two massless links and a third that carries it. Bodies welded
together share a link. A free joint is three slides and a ball. Each link's origin is its joint's
anchor, so placing a link is one offset and one rotation.
"""

import enum
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from canter.jit.memory import Vector
from canter.physics.spatial import IDENTITY, Frame

WORLD = 0  # its index among links and among bodies
_ROUNDING = 1e-13


class Joint(enum.Enum):
    NONE = enum.auto()
    SLIDE = enum.auto()
    HINGE = enum.auto()
    BALL = enum.auto()


@dataclass(frozen=True)
class Mass:
    """A rigid mass, in its link's frame."""

    total: float
    center: Vector
    moments: Vector  # principal, about the centre
    axes: Vector  # the principal axes, as columns


@dataclass(frozen=True)
class Link:
    parent: int
    joint: Joint
    jnt_id: int  # MuJoCo's joint that this is, or is a part of
    qposadr: int
    dofs: range
    axis: Vector  # of a slide or hinge
    reference: float  # the coordinate at which a slide or hinge is in its rest pose
    rest: Frame  # in the world

    @property
    def quaternion(self) -> slice:
        """Where a ball's orientation lies in qpos."""
        return slice(self.qposadr, self.qposadr + 4)


class Model:
    def __init__(self, mj: Any):
        self.mj = mj
        rest = _rest_pose(mj)
        self.links = [Link(WORLD, Joint.NONE, -1, 0, range(0), IDENTITY.pos, 0.0, IDENTITY)]
        self.body_link = [WORLD]
        for body in range(1, mj.nbody):
            self.body_link.append(self._add_links(body, rest))
        self.offsets = [
            _tidy_frame(link.rest.seen_from(self.links[link.parent].rest)) for link in self.links
        ]

        self.geom_link = [self.body_link[body] for body in mj.geom_bodyid]
        self.site_link = [self.body_link[body] for body in mj.site_bodyid]
        self.body_frames = self._in_links(self.body_link, rest.xpos, rest.xmat)
        self.geom_frames = self._in_links(self.geom_link, rest.geom_xpos, rest.geom_xmat)
        self.site_frames = self._in_links(self.site_link, rest.site_xpos, rest.site_xmat)
        self.body_masses = [
            Mass(float(mj.body_mass[body]), frame.pos, mj.body_inertia[body], frame.mat)
            for body, frame in enumerate(self._in_links(self.body_link, rest.xipos, rest.ximat))
        ]
        self.masses = [
            _combine([self.body_masses[body] for body in self.bodies_on(link)])
            for link in range(len(self.links))
        ]
        # Spatial quantities are taken about this link, which keeps float32 precise however far the
        # robot walks.
        self.base = self.body_link[mj.jnt_bodyid[0]]

    @property
    def moving_links(self) -> range:
        """Parents come before their children, and each subtree is a run of indices."""
        return range(1, len(self.links))

    @cached_property
    def by_depth(self) -> list[int]:
        """The moving links, level by level. Work on the two legs then overlaps in the CPU."""
        return sorted(self.moving_links, key=lambda link: len(self.ancestry(link)))

    def bodies_on(self, link: int) -> list[int]:
        return [body for body, own in enumerate(self.body_link) if own == link]

    def ancestry(self, link: int) -> set[int]:
        """The links whose joints move this one, itself included."""
        chain = set()
        while link != WORLD:
            chain.add(link)
            link = self.links[link].parent
        return chain

    def last_descendant(self, link: int) -> int:
        last = link
        while last + 1 < len(self.links) and self.links[last + 1].parent >= link:
            last += 1
        return last

    def enabled(self, feature: str) -> bool:
        """False if the model's option flags turn the feature off."""
        bit = getattr(mujoco.mjtDisableBit, f"mjDSBL_{feature.upper()}")
        return not self.mj.opt.disableflags & int(bit)

    def _add_links(self, body: int, rest: Any) -> int:
        """Add a link for each of the body's joints, and return the one that carries the body."""
        mj, parent = self.mj, self.body_link[int(self.mj.body_parentid[body])]
        for jnt in range(mj.body_jntadr[body], mj.body_jntadr[body] + mj.body_jntnum[body]):
            qposadr, dof = int(mj.jnt_qposadr[jnt]), int(mj.jnt_dofadr[jnt])
            frame = Frame(rest.xanchor[jnt].copy(), rest.xmat[body].reshape(3, 3).copy())
            for joint, axis in _parts(mj.jnt_type[jnt], _tidy(mj.jnt_axis[jnt])):
                dofs = range(dof, dof + (3 if joint is Joint.BALL else 1))
                reference = float(rest.qpos[qposadr])
                self.links.append(Link(parent, joint, jnt, qposadr, dofs, axis, reference, frame))
                parent, qposadr, dof = len(self.links) - 1, qposadr + 1, dofs.stop
        return parent

    def _in_links(self, links: list[int], xpos: Vector, xmat: Vector) -> list[Frame]:
        return [
            _tidy_frame(Frame(pos, mat.reshape(3, 3)).seen_from(self.links[link].rest))
            for link, pos, mat in zip(links, xpos, xmat, strict=True)
        ]


def _parts(jnt_type: int, axis: Vector) -> list[tuple[Joint, Vector]]:
    name = mujoco.mjtJoint(jnt_type).name.removeprefix("mjJNT_")
    if name == "FREE":
        return [*((Joint.SLIDE, direction) for direction in np.eye(3)), (Joint.BALL, axis)]
    return [(Joint[name], axis)]


def _rest_pose(mj: Any) -> Any:
    """MuJoCo's kinematics with every joint at its reference, and free bodies at the origin."""
    data = mujoco.MjData(mj)
    for qposadr in mj.jnt_qposadr[mj.jnt_type == mujoco.mjtJoint.mjJNT_FREE]:
        data.qpos[qposadr : qposadr + 7] = (0, 0, 0, 1, 0, 0, 0)
    mujoco.mj_kinematics(mj, data)
    return data


def _combine(parts: list[Mass]) -> Mass:
    total = sum(part.total for part in parts)
    if total == 0:
        return Mass(0.0, IDENTITY.pos, np.zeros(3), IDENTITY.mat)
    center = sum(part.center * (part.total / total) for part in parts) + IDENTITY.pos
    tensor = np.zeros((3, 3))
    for part in parts:
        arm = part.center - center
        tensor += part.axes * part.moments @ part.axes.T
        tensor += part.total * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    scale = np.trace(tensor) or 1.0  # a point mass has none
    moments, axes = np.linalg.eigh(_tidy(tensor / scale))
    return Mass(total, _tidy(center), moments * scale, _tidy(axes))


def _tidy(values: Vector) -> Vector:
    """Restore the exact zeros and ones that rounding has blurred, since only those fold."""
    return np.where(abs(values - values.round()) < _ROUNDING, values.round() + 0.0, values)


def _tidy_frame(frame: Frame) -> Frame:
    return Frame(_tidy(frame.pos), _tidy(frame.mat))
