"""Where each link is and how it moves.

Everything is expressed in the reference frame: the inertial frame that lies, at this instant, at
the anchor of the model's base link. If the base turns freely, the frame takes its axes too, so
that the base and the joints on it are constants.
"""

from dataclasses import dataclass

import numpy as np

from canter.jit.memory import Vector
from canter.physics import spatial
from canter.physics.model import WORLD, Joint, Link, Model
from canter.physics.spatial import IDENTITY, Frame, vector, zeros


@dataclass(frozen=True)
class Kinematics:
    reference: Frame  # in the world
    frames: list[Frame]  # of each link, the world first
    cdof: Vector  # (nv, 6) the motion that a unit velocity of each dof gives its link
    cvel: Vector  # (links, 6)
    cacc_bias: Vector  # (links, 6) the acceleration when qacc is zero, less gravity


def kinematics(model: Model, qpos: Vector, qvel: Vector) -> Kinematics:
    reference, frames = _frames(model, qpos)
    cdof = np.array(
        [axis for index in model.moving_links for axis in _axes(model.links[index], frames[index])]
    )
    cvel, cacc_bias = zeros(len(frames), 6), zeros(len(frames), 6)
    if model.enabled("gravity"):
        cacc_bias[WORLD, 3:] = -(frames[WORLD].mat @ model.mj.opt.gravity)
    for index in model.moving_links:
        link = model.links[index]
        relative = qvel[link.dofs] @ cdof[link.dofs]
        cvel[index] = cvel[link.parent] + relative
        cacc_bias[index] = cacc_bias[link.parent] + spatial.cross_motion(
            cvel[link.parent], relative
        )
    return Kinematics(reference, frames, cdof, cvel, cacc_bias)


def _frames(model: Model, qpos: Vector) -> tuple[Frame, list[Frame]]:
    reference, frames = IDENTITY, [IDENTITY]
    for index in model.moving_links:
        link = model.links[index]
        frame = frames[link.parent] @ model.offsets[index] @ _displacement(link, qpos)
        if index == model.base:
            turns_freely = link.joint is Joint.BALL
            reference = frame if turns_freely else Frame(frame.pos, IDENTITY.mat)
            frames = [earlier.seen_from(reference) for earlier in frames]
            frame = IDENTITY if turns_freely else Frame(IDENTITY.pos, frame.mat)
        frames.append(frame)
    return reference, frames


def _displacement(link: Link, qpos: Vector) -> Frame:
    if link.joint is Joint.BALL:
        return Frame(IDENTITY.pos, spatial.quaternion_matrix(qpos[link.quaternion]))
    amount = qpos[link.qposadr] - link.reference
    if link.joint is Joint.SLIDE:
        return Frame(link.axis * amount, IDENTITY.mat)
    return Frame(IDENTITY.pos, spatial.axis_angle_matrix(link.axis, amount))


def _axes(link: Link, frame: Frame) -> list[Vector]:
    if link.joint is Joint.SLIDE:
        return [vector(0.0, 0.0, 0.0, *(frame.mat @ link.axis))]
    axes = frame.mat.T if link.joint is Joint.BALL else [frame.mat @ link.axis]
    return [vector(*axis, *spatial.cross(frame.pos, axis)) for axis in axes]
