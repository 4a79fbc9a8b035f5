"""From an action to MuJoCo's controls: turn a model's actuators into those that the task wants."""

import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from canter.errors import InputError
from canter.tasks.taskfile import anatomy
from canter.tasks.taskfile.schema import Control

Array = NDArray[np.float64]

_UNLIMITED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Motors:
    """An action a, from -1 to 1, commands `offset + scale * a`. Each array is (outputs,)."""

    offset: Array
    scale: Array
    effort: Array  # the most torque or force at the joint, in its stronger direction; or infinite


def fit(model: Any, control: Control, pose: Array) -> Motors:
    """Changes the model. `pose` is the qpos that zero action holds under position control."""
    if not model.nu:
        raise InputError("the model has no actuators. `canter robot new` adds them to a copy.")
    if control.mode == "model":
        limited = model.actuator_ctrllimited[:, None]
        low, high = np.where(limited, model.actuator_ctrlrange, (-1.0, 1.0)).T
        return Motors((low + high) / 2, (high - low) / 2, np.full(model.nu, math.inf))
    if odd := unconvertible(model):
        raise InputError(
            f"control.mode = {control.mode!r} needs a plain motor or servo on each hinge or "
            f'slide, and the actuator {odd[0]!r} is not one. Use mode = "model".'
        )
    joints = model.actuator_trnid[:, 0]
    efforts = np.array([_effort_range(model, index) for index in range(model.nu)])
    effort = abs(efforts).max(axis=1)
    if control.mode == "torque":
        if np.isinf(effort).any():
            name = anatomy.names(model, "actuator")[int(effort.argmax())]
            raise InputError(
                f"control.mode = 'torque' needs a limit for the actuator {name!r}. Give it a "
                "forcerange in the model."
            )
        # The weaker direction is clipped, not shifted, so that zero action is still no torque.
        _rewire(model, np.ones(model.nu), np.zeros((model.nu, 2)), efforts, efforts)
        return Motors(np.zeros(model.nu), effort, effort)
    gains = _gains(model, control)
    targets = np.array([target_range(model, index) for index in range(model.nu)])
    _rewire(model, gains[:, 0], gains, efforts, targets)
    scale = _for_each(model, "scale", control.scale, np.full(model.nu, Control().scale))
    return Motors(pose[model.jnt_qposadr[joints]], scale, effort)


def unconvertible(model: Any) -> list[str]:
    """The actuators that are more than a force on one joint."""
    if model.nactuator != model.nu:
        return [model.actuator(int(model.actuator_ctrlnum.argmax())).name]
    joints = [anatomy.driven_joint(model, index) for index in range(model.nu)]
    return [
        name
        for index, name in enumerate(anatomy.names(model, "actuator"))
        if joints[index] is None
        or joints.count(joints[index]) > 1
        or model.actuator_dyntype[index] != mujoco.mjtDyn.mjDYN_NONE
        or not is_linear(model, index)
    ]


def is_linear(model: Any, index: int) -> bool:
    """Whether scaling its gain and its bias scales its force."""
    gains = (mujoco.mjtGain.mjGAIN_FIXED, mujoco.mjtGain.mjGAIN_AFFINE)
    biases = (mujoco.mjtBias.mjBIAS_NONE, mujoco.mjtBias.mjBIAS_AFFINE)
    gain, bias = model.actuator_gaintype[index], model.actuator_biastype[index]
    return mujoco.mjtGain(gain) in gains and mujoco.mjtBias(bias) in biases


def servo_gains(model: Any) -> Array:
    """(outputs, 2) stiffness and damping at the joint; zeros for a plain motor."""
    is_servo = model.actuator_biastype[:, None] == mujoco.mjtBias.mjBIAS_AFFINE.value
    return np.asarray(
        0.0 - model.actuator_biasprm[:, 1:3] * model.actuator_gear[:, :1] ** 2 * is_servo
    )


def target_range(model: Any, index: int) -> Array:
    """The lowest and highest position that both the joint and its servo may be sent to."""
    joint, gear = model.actuator_trnid[index, 0], model.actuator_gear[index, 0]
    ends = np.array(model.jnt_range[joint] if model.jnt_limited[joint] else _UNLIMITED)
    if model.actuator_ctrllimited[index] and servo_gains(model)[index, 0] > 0:
        gain, (constant, spring) = (
            model.actuator_gainprm[index, 0],
            model.actuator_biasprm[index, :2],
        )
        per_control, at_zero = gain / -spring / gear, constant / -spring / gear
        ends = ends.clip(*np.sort(at_zero + per_control * model.actuator_ctrlrange[index]))
    return np.asarray(ends)


def _gains(model: Any, control: Control) -> Array:
    own = servo_gains(model)
    stiffness = _for_each(model, "stiffness", control.stiffness, own[:, 0])
    if (stiffness <= 0).any():
        name = anatomy.names(model, "actuator")[int(stiffness.argmin())]
        raise InputError(
            f"control.stiffness is missing for the actuator {name!r}, which has none of its own "
            'in the model. Give one, such as stiffness = 40, or use mode = "torque".'
        )
    return np.column_stack([stiffness, _for_each(model, "damping", control.damping, own[:, 1])])


def _for_each(model: Any, key: str, given: float | dict[str, float] | None, rest: Array) -> Array:
    if isinstance(given, float):
        return np.full(model.nu, given)
    values, known = rest.copy(), anatomy.names(model, "actuator")
    for name, value in (given or {}).items():
        values[anatomy.index_of(name, known, f"control.{key}", "actuator")] = value
    return values


def _effort_range(model: Any, index: int) -> Array:
    """The lowest and highest torque at the joint. Each limit clips the last, as in MuJoCo."""
    joint, gear = model.actuator_trnid[index, 0], model.actuator_gear[index, 0]
    ends = np.array(_UNLIMITED)
    if model.actuator_ctrllimited[index] and not servo_gains(model)[index].any():
        forces = model.actuator_ctrlrange[index] * model.actuator_gainprm[index, 0]
        if model.actuator_biastype[index] == mujoco.mjtBias.mjBIAS_AFFINE:
            forces += model.actuator_biasprm[index, 0]
        ends = np.sort(forces * gear)
    if model.actuator_forcelimited[index]:
        ends = ends.clip(*np.sort(model.actuator_forcerange[index] * gear))
    if model.jnt_actfrclimited[joint]:
        ends = ends.clip(*model.jnt_actfrcrange[joint])
    return np.asarray(ends + 0.0)  # a negative gear makes -0.0


def _rewire(model: Any, gain: Array, feedback: Array, efforts: Array, commands: Array) -> None:
    """Each force becomes `gain * ctrl - feedback @ (position, velocity)`, in the joint's units."""
    model.actuator_gear[:, 0] = 1
    model.actuator_gaintype[:] = mujoco.mjtGain.mjGAIN_FIXED
    model.actuator_biastype[:] = mujoco.mjtBias.mjBIAS_AFFINE
    model.actuator_gainprm[:], model.actuator_biasprm[:] = 0, 0
    model.actuator_gainprm[:, 0], model.actuator_biasprm[:, 1:3] = gain, -feedback
    model.actuator_forcelimited[:] = np.isfinite(efforts).all(axis=1)
    model.actuator_forcerange[:] = np.nan_to_num(efforts, posinf=0, neginf=0)
    model.actuator_ctrllimited[:] = np.isfinite(commands).all(axis=1)
    model.actuator_ctrlrange[:] = np.nan_to_num(commands, posinf=0, neginf=0)
