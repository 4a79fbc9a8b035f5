"""Actuators on joints: motors, and position and velocity servos."""

import math
from dataclasses import dataclass
from typing import Any

import mujoco

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics import spatial
from canter.physics.model import Joint, Link, Model
from canter.physics.spatial import zeros


@dataclass(frozen=True)
class Actuation:
    qfrc_actuator: Vector  # (nv,)
    damping: Vector  # (nv,) minus its derivative by each dof's own velocity


def actuation(
    model: Model, qpos: Vector, qvel: Vector, ctrl: Vector, strength: Scalar
) -> Actuation:
    mj = model.mj
    force, damping = zeros(mj.nv), zeros(mj.nv)
    if not model.enabled("actuation"):
        return Actuation(force, damping)
    links = {link.jnt_id: link for link in model.links[1:]}
    for index, command in enumerate(ctrl):
        link = links[mj.actuator_trnid[index, 0]]
        gear = mj.actuator_gear[index, : len(link.dofs)]
        if mj.actuator_ctrllimited[index] and model.enabled("clampctrl"):
            command = ops.clip(command, *mj.actuator_ctrlrange[index])
        output, resistance = _output(mj, index, link, qpos, gear @ qvel[link.dofs], command)
        if mj.actuator_forcelimited[index]:
            output, resistance = _saturate(output, resistance, mj.actuator_forcerange[index])
        force[link.dofs] += gear * output
        damping[link.dofs] += gear * gear * resistance
    for jnt, link in links.items():
        if mj.jnt_actfrclimited[jnt]:
            dof = link.dofs[0]
            force[dof], damping[dof] = _saturate(force[dof], damping[dof], mj.jnt_actfrcrange[jnt])
    return Actuation(force * strength, damping * strength)


def _output(
    mj: Any, index: int, link: Link, qpos: Vector, velocity: Scalar, command: Scalar
) -> tuple[Scalar, Scalar]:
    """The actuator's force, and minus its derivative by the actuator's velocity."""
    gain, gear = mj.actuator_gainprm[index, 0], mj.actuator_gear[index, :3]
    if mj.actuator_biastype[index] == mujoco.mjtBias.mjBIAS_NONE:
        return gain * command, 0.0
    offset, by_length, by_velocity = mj.actuator_biasprm[index, :3]
    if link.joint is Joint.BALL:
        axis, angle = spatial.quaternion_axis_angle(qpos[link.quaternion])
        length = gear @ axis * angle
        if gain == -by_length:  # a position servo aims at the nearest turn of its setpoint
            period = 2 * math.pi * math.hypot(*gear)
            command = command + period * ops.rint((length - command) / period)
    else:
        length = gear[0] * qpos[link.qposadr]
    return gain * command + offset + by_length * length + by_velocity * velocity, -by_velocity


def _saturate(force: Scalar, damping: Scalar, limits: Vector) -> tuple[Scalar, Scalar]:
    low, high = limits
    return ops.clip(force, low, high), ops.where((low < force) & (force < high), damping, 0.0)
