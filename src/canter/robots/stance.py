"""Poses in which a robot might stand."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from mujoco import minimize
from numpy.typing import NDArray

from canter.robots import build
from canter.tasks.taskfile import anatomy

Array = NDArray[np.float64]

FEWEST_TO_CROUCH = 4  # legs; fewer must balance, which is easiest on straight ones
CROUCH = 0.75  # a foot's depth below its hip, as a share of the leg's length
NUDGE = 0.5  # radians; a straight leg does not know which way to bend
JUST_BEYOND = 0.1  # of a joint's range
MISS = 0.1  # of a leg's length, by which a foot may miss its place


def poses(model: Any, base: int, may_crouch: bool) -> Iterator[tuple[Array, str]]:
    """Each qpos with where it is from, the most promising first."""
    if keys := [key for key in range(model.nkey) if (model.key_qpos[key] != model.qpos0).any()]:
        key = next((key for key in keys if model.key(key).name in ("home", "stand")), keys[0])
        yield _within_limits(model, model.key_qpos[key]), "the model's keyframe"
    own, legs = _within_limits(model, model.qpos0), build.limbs(model, base)
    is_legged = may_crouch and len(legs) >= FEWEST_TO_CROUCH
    if is_legged and (crouch := _crouch(model, own, legs)) is not None:
        yield crouch, "bent legs with each foot under its hip"
    is_as_drawn = (own == model.qpos0).all()
    yield own, "the model's own" + ("" if is_as_drawn else ", brought within the joints' limits")


def _within_limits(model: Any, qpos: Array) -> Array:
    """A joint that is well beyond its range goes to the middle of it."""
    qpos = qpos.copy()
    for joint in np.flatnonzero(model.jnt_limited & (model.jnt_type >= anatomy.SLIDE)):
        place, (low, high) = model.jnt_qposadr[joint], model.jnt_range[joint]
        nearest = qpos[place].clip(low, high)
        is_close = abs(nearest - qpos[place]) <= JUST_BEYOND * (high - low)
        qpos[place] = nearest if is_close else (low + high) / 2
    return qpos


def _crouch(model: Any, qpos: Array, legs: list[list[int]]) -> Array | None:
    """None unless every foot can be put in its place."""
    if any(len(leg) < 2 or (model.jnt_type[leg] != anatomy.HINGE).any() for leg in legs):
        return None
    data, crouch = anatomy.posed(model, model.qpos0), qpos.copy()
    # Only the last two links fold. Those before them set the leg out from the body.
    lengths = [build.length(model, data, leg[-2:]) for leg in legs]
    depth = min(data.xanchor[leg[-2], 2] for leg in legs) - CROUCH * min(lengths)
    for leg, reach in zip(legs, lengths, strict=True):
        place = np.array([data.xanchor[leg[-2], 0], build.tip(model, data, leg)[1], depth])
        angles, miss = _reach_for(model, qpos, leg, place)
        if miss > MISS * reach:
            return None
        crouch[model.jnt_qposadr[leg]] = angles
    return crouch


def _reach_for(model: Any, qpos: Array, leg: list[int], place: Array) -> tuple[Array, float]:
    """The leg's angles that bring its foot nearest to the place, and how near that is."""
    data, places = anatomy.posed(model, qpos), model.jnt_qposadr[leg]
    low, high = np.where(model.jnt_limited[leg, None], model.jnt_range[leg], (-np.pi, np.pi)).T

    def miss(angles: Array) -> Array:
        data.qpos[places] = angles
        mujoco.mj_kinematics(model, data)
        return np.asarray(build.tip(model, data, leg) - place)

    first = qpos[places].copy()
    first[-1] -= NUDGE * np.sign(data.xaxis[leg[-1], 1] or 1)  # knees point backward, as a dog's
    angles, _ = minimize.least_squares(
        first.clip(low, high),
        lambda columns: np.column_stack([miss(angles) for angles in columns.T]),
        bounds=[low, high],
        verbose=0,
    )
    return angles, float(np.linalg.norm(miss(angles)))
