"""What can be told of a robot from its shape: its legs, its size, and the gains that suit it."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from canter.robots.workshop import rounded
from canter.tasks.taskfile import anatomy

GRAVITY = 9.81
FEWEST_LEGS = 2
LEG_SHARE = 0.75  # of the longest limb; shorter ones are arms, necks and tails
# A joint that bears the robot's whole weight at the end of its longest limb gives way by this many
# radians. Several legs share the weight, on shorter levers, so they sag by a tenth of that.
SAG = 1.0
DAMPING_TIME = 0.12  # damping over stiffness, in units of the time that the robot takes to fall


@dataclass(frozen=True)
class Build:
    mass: float
    reach: float  # of the longest limb, in metres

    @classmethod
    def of(cls, model: Any, base: int) -> Self:
        data = anatomy.posed(model, model.qpos0)
        lengths = [length(model, data, limb) for limb in limbs(model, base)]
        reach = max(lengths, default=0.0) or model.stat.extent
        return cls(float(model.body_subtreemass[model.body_rootid[base]]), float(reach))

    @property
    def beat(self) -> float:
        """Seconds. Animals of all sizes move alike when time is counted in these."""
        return math.sqrt(self.reach / GRAVITY)

    @property
    def torque(self) -> float:
        return self.mass * GRAVITY * self.reach

    def stiffness(self, joint_type: int) -> float:
        return rounded(self.torque / SAG / (self.reach**2 if joint_type == anatomy.SLIDE else 1))

    def damping(self, joint_type: int) -> float:
        return rounded(self.stiffness(joint_type) * DAMPING_TIME * self.beat)


def welded(model: Any, base: int) -> list[int]:
    """The bodies of the robot that move as one with the base, itself among them."""
    in_robot = model.body_rootid == model.body_rootid[base]
    return np.flatnonzero(in_robot & (model.body_weldid == model.body_weldid[base])).tolist()


def trunk(model: Any, base: int) -> int:
    """A model's root is often an empty frame, such as a base_footprint on the floor."""
    return max([base, *welded(model, base)], key=lambda body: model.body_mass[body])


def limbs(model: Any, base: int) -> list[list[int]]:
    """For each branch from the base, the joints along its longest line, from the base outward."""
    placing, rigid = set(anatomy.root_joints(model, base)), set(welded(model, base))
    branches: dict[int, list[int]] = {}
    for body in range(model.nbody):
        if rigid.intersection(anatomy.lineage(model, body)):
            line = [joint for joint in anatomy.root_joints(model, body) if joint not in placing]
            if line and len(line) > len(branches.get(line[0], [])):
                branches[line[0]] = line
    return list(branches.values())


def tip(model: Any, data: Any, limb: list[int]) -> Any:
    """The point of the limb's last link that is farthest from its last joint."""
    link, anchor = model.jnt_bodyid[limb[-1]], data.xanchor[limb[-1]]
    on_link = model.body_weldid[model.geom_bodyid] == link
    solid = on_link & ((model.geom_contype | model.geom_conaffinity) != 0)
    points = [data.xipos[link]]
    for geom in np.flatnonzero(solid if solid.any() else on_link):
        middle, half = model.geom_aabb[geom].reshape(2, 3)
        is_ball = np.ptp(half) == 0  # it rolls, so its centre is what stays in place
        faces = middle + np.vstack([np.diag(half), -np.diag(half)]) * (not is_ball)
        points += list(data.geom_xpos[geom] + faces @ data.geom_xmat[geom].reshape(3, 3).T)
    return max(points, key=lambda point: math.dist(point, anchor))


def length(model: Any, data: Any, limb: list[int]) -> float:
    points = np.array([*data.xanchor[limb], tip(model, data, limb)])
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


def stray_legs(model: Any, base: int, qpos: Any) -> str | None:
    """The axis along which the legs point, such as -y, if they agree on one that is not down."""
    data, every = anatomy.posed(model, qpos), limbs(model, base)
    lengths = np.array([length(model, data, limb) for limb in every])
    is_leg = lengths > LEG_SHARE * lengths.max(initial=0)
    if is_leg.sum() < FEWEST_LEGS:
        return None
    spans = np.array([tip(model, data, limb) - data.xanchor[limb[0]] for limb in every])
    lean = spans[is_leg].sum(axis=0) / lengths[is_leg].sum()  # sprawled legs cancel out
    axis = int(abs(lean).argmax())
    way = f"{'-' if lean[axis] < 0 else '+'}{'xyz'[axis]}"
    return way if abs(lean[axis]) > 0.5 and way != "-z" else None


def travels(model: Any, base: int) -> bool:
    """Whether the base can go any distance along x."""
    place = anatomy.coordinate_along(model, base, axis=0)
    return place is not None and not model.jnt_limited[model.jnt_qposadr == place].any()
