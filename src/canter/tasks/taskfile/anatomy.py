"""Which parts of a model are the robot's base, its joints and its floor."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from canter.errors import InputError
from canter.tasks.taskfile.document import suggestion

FREE, BALL, SLIDE, HINGE = range(4)  # mjtJoint
_FAR = 1000.0  # metres


def names(model: Any, kind: str) -> list[str]:
    """Of every body, joint, site or actuator. One that has none goes by its number."""
    count = getattr(model, {"joint": "njnt", "actuator": "nu"}.get(kind, f"n{kind}"))
    if kind == "actuator" and model.nactuator != model.nu:
        return [f"control {index}" for index in range(count)]
    found = [getattr(model, kind)(index).name for index in range(count)]
    if kind == "actuator":
        joints, driven = names(model, "joint"), [driven_joint(model, i) for i in range(count)]
        for index, joint in enumerate(driven):
            if not found[index] and joint is not None and driven.count(joint) == 1:
                found[index] = joints[joint]
    return [name or f"{kind} {index}" for index, name in enumerate(found)]


def index_of(name: str, known: Sequence[str], key: str, noun: str) -> int:
    """Case is ignored, unless it tells two names apart."""
    alike = [index for index, each in enumerate(known) if each.lower() == name.strip().lower()]
    if name not in known and len(alike) != 1:
        raise InputError(f"{key}: the model has no {noun} {name!r}. {suggestion(name, known)}")
    return known.index(name) if name in known else alike[0]


def driven_joint(model: Any, actuator: int) -> int | None:
    """The hinge or slide that an actuator acts on directly, if it does."""
    joint = int(model.actuator_trnid[actuator, 0])
    on_joint = model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_JOINT
    return joint if on_joint and model.jnt_type[joint] >= SLIDE else None


def default_base(model: Any) -> int:
    """In the tree with the most joints, the last body before the first actuated joint."""
    trees = model.body_rootid[model.jnt_bodyid]
    base = int(np.bincount(trees).argmax())
    actuated = {driven_joint(model, index) for index in range(model.nactuator)}
    while len(below := _jointed_children(model, base)) == 1 and not _is_free(model, base):
        joints = np.flatnonzero(model.jnt_bodyid == below[0])
        if actuated & set(joints.tolist()) or not actuated - {None}:
            break
        base = below[0]
    return base


def _jointed_children(model: Any, body: int) -> list[int]:
    """Those that have joints, or bodies with joints below them."""
    lines = {member for each in model.jnt_bodyid for member in lineage(model, each)}
    return [child for child in sorted(lines) if model.body_parentid[child] == body]


def _is_free(model: Any, body: int) -> bool:
    return bool((model.jnt_type[model.jnt_bodyid == body] == FREE).any())


def lineage(model: Any, body: int) -> list[int]:
    """The body and those above it, without the world."""
    line = []
    while body:
        line.append(int(body))
        body = model.body_parentid[body]
    return line


def root_joints(model: Any, base: int) -> list[int]:
    """Those that move the base."""
    return [j for j in range(model.njnt) if model.jnt_bodyid[j] in lineage(model, base)]


def own_joints(model: Any, base: int) -> list[int]:
    """The robot's hinges and slides, without unactuated ones that only say where its base is."""
    actuated = {driven_joint(model, index) for index in range(model.nactuator)}
    placing = set(root_joints(model, base)) - actuated
    in_robot = model.body_rootid[model.jnt_bodyid] == model.body_rootid[base]
    return sorted(set(np.flatnonzero(in_robot & (model.jnt_type >= SLIDE)).tolist()) - placing)


def followers(model: Any) -> dict[int, int]:
    """The joints that copy another, as with a URDF's <mimic>, each with its equality."""
    couples = (model.eq_type == mujoco.mjtEq.mjEQ_JOINT.value) & (model.eq_obj2id >= 0)
    return {int(model.eq_obj1id[i]): int(i) for i in np.flatnonzero(couples & model.eq_active0)}


def floor(model: Any) -> int | None:
    planes = np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE)
    return int(planes[0]) if planes.size else None


def posed(model: Any, qpos: NDArray[np.float64]) -> Any:
    """An MjData with the positions of everything."""
    data = mujoco.MjData(model)
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    return data


def coordinate_along(model: Any, base: int, axis: int) -> int | None:
    """The place in qpos that moves the base along an axis of the world, if there is one."""
    data = posed(model, model.qpos0)
    for joint in root_joints(model, base):
        if model.jnt_type[joint] == FREE:
            return int(model.jnt_qposadr[joint]) + axis
        if model.jnt_type[joint] == SLIDE and data.xaxis[joint, axis] > 1 - 1e-6:
            return int(model.jnt_qposadr[joint])
    return None


def can_advance(model: Any, base: int) -> bool:
    """Whether the base is free, or on a slide that takes it along x. A hinge only swings it."""
    data = posed(model, model.qpos0)
    return any(
        model.jnt_type[joint] == FREE
        or (model.jnt_type[joint] == SLIDE and abs(data.xaxis[joint, 0]) > 1e-6)
        for joint in root_joints(model, base)
    )


def clearance(model: Any, qpos: NDArray[np.float64], base: int) -> float:
    """From the floor up to the lowest part of the robot that can touch it, or else zero."""
    ground, data = floor(model), posed(model, qpos)
    in_robot = model.body_rootid[model.geom_bodyid] == model.body_rootid[base]
    solid = np.flatnonzero(in_robot & ((model.geom_contype | model.geom_conaffinity) != 0))
    if ground is None or not solid.size:
        return 0.0
    return float(min(mujoco.mj_geomDistance(model, data, ground, g, _FAR, None) for g in solid))
