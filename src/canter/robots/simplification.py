"""Trade the details of a model that lanes refuses for ones that it takes."""

import copy
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from canter.errors import UnsupportedError
from canter.physics.support import supported_model
from canter.robots.workshop import HIDDEN, SHOWN, Workshop, is_solid
from canter.tasks.taskfile import anatomy
from canter.wording import counted

ROUND, SLENDER = 1.2, 2.0  # the ratios of a mesh's sides that make it a sphere, or a capsule


def refusal(model: Any) -> str | None:
    try:
        supported_model(model)
    except UnsupportedError as error:
        return str(error)
    return None


def simplify(shop: Workshop) -> None:
    """Do what it takes for lanes to accept the model, or nothing if nothing would."""
    trial = copy.copy(shop)
    trial.spec, trial.changes = shop.spec.copy(), []
    trial.recompile()
    for causes, remedy in _REMEDIES:
        reason = (refusal(trial.model) or "").partition(". To run")[0]
        if any(cause in reason for cause in causes) and (change := remedy(trial)):
            trial.did(f"Simplified for lanes: {change}")
    if refusal(trial.model) is None:
        shop.spec, shop.model = trial.spec, trial.model
        shop.changes += trial.changes


def touch_only_the_floor(shop: Workshop) -> str | None:
    ground = anatomy.floor(shop.model)
    if ground is None or len(set(shop.model.body_rootid[shop.model.jnt_bodyid])) > 1:
        return None  # the other things that move are there to be touched
    model = shop.model
    meets = model.geom_contype & model.geom_conaffinity[ground]
    meets |= model.geom_conaffinity & model.geom_contype[ground]
    for geom in shop.spec.geoms:
        geom.contype = int(geom.id != ground and meets[geom.id] != 0)
        geom.conaffinity = int(geom.id == ground)
    return "the robot collides with the floor only, and not with itself."


def _fit_primitives(shop: Workshop) -> str | None:
    model, kinds = shop.model, mujoco.mjtGeom
    meshes = [g for g in shop.spec.geoms if g.type == kinds.mjGEOM_MESH and is_solid(g)]
    for geom in meshes:
        index = geom.id
        middle, half = model.geom_aabb[index].reshape(2, 3)
        kind, size, turn = _primitive(half)
        shape = geom.parent.add_geom(type=kind, size=size, group=HIDDEN, mass=0)
        mujoco.mju_rotVecQuat(shape.pos, middle, model.geom_quat[index])
        shape.pos += model.geom_pos[index]
        mujoco.mju_mulQuat(shape.quat, model.geom_quat[index], turn)
        for name in ("contype", "conaffinity", "condim", "priority", "friction", "margin"):
            setattr(shape, name, getattr(geom, name))
        shape.solref, shape.solimp = geom.solref, geom.solimp
        geom.contype = geom.conaffinity = 0  # it keeps its mass, and its looks if it had any
        geom.group = geom.group if geom.group > SHOWN else SHOWN
    count = counted(len(meshes), "collision shape")
    return (
        f"fitted boxes, capsules and spheres in the place of meshes, for {count}."
        if meshes
        else None
    )


def _primitive(half: Any) -> tuple[Any, Any, Any]:
    """Its type, size and quaternion, for a mesh in a box of these half sides."""
    (thin, middle, long), turn = np.sort(half), np.array([1.0, 0, 0, 0])
    if long < ROUND * thin:
        return mujoco.mjtGeom.mjGEOM_SPHERE, (half.mean(), 0, 0), turn
    if long < SLENDER * middle or middle > SLENDER * thin:
        return mujoco.mjtGeom.mjGEOM_BOX, half, turn
    mujoco.mju_quatZ2Vec(turn, np.eye(3)[half.argmax()])
    radius = (thin + middle) / 2
    return mujoco.mjtGeom.mjGEOM_CAPSULE, (radius, long - radius, 0), turn


def _plain_solver(shop: Workshop) -> str:
    option = shop.spec.option
    option.cone, option.noslip_iterations = mujoco.mjtCone.mjCONE_PYRAMIDAL, 0
    option.impratio = 1  # a high one suits only elliptic cones
    return "friction cones are pyramids, with no no-slip pass."


def _fast_integrator(shop: Workshop) -> str:
    shop.spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    return "the integrator is implicitfast."


def _sliding_friction(shop: Workshop) -> str:
    for geom in shop.spec.geoms:
        geom.condim = min(geom.condim, 3)
    return "contacts have no torsional or rolling friction."


# The words of a refusal, and what to try for them.
_REMEDIES: list[tuple[tuple[str, ...], Callable[[Workshop], str | None]]] = [
    (("elliptic", "noslip"), _plain_solver),
    (("integrator",), _fast_integrator),
    (("pairs in all",), touch_only_the_floor),
    (("mesh collisions",), _fit_primitives),
    (("collisions", "always parallel"), touch_only_the_floor),
    (("condim",), _sliding_friction),
]
