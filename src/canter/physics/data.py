"""What a task may read, under the names and conventions of MjData."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from canter.jit.memory import Vector
from canter.physics import spatial
from canter.physics.forward import Forward
from canter.physics.inertia import Inertia
from canter.physics.model import WORLD
from canter.physics.spatial import Frame, zeros


@dataclass(frozen=True)
class Data:
    """As after mj_step, every field but qpos and qvel dates from the last evaluation before them.

    Gymnasium's rewards and observations read those lagging values, so ours must too.
    """

    qpos: Vector
    qvel: Vector
    memory: Vector  # the task's own
    _forward: Forward
    _stepped: bool  # Gymnasium computes cfrc_ext after a step, but not after a reset

    def remembering(self, memory: Vector) -> "Data":
        return replace(self, memory=memory)

    @cached_property
    def xpos(self) -> Vector:
        model = self._forward.model
        return self._in_world(model.body_link, [frame.pos for frame in model.body_frames])

    @cached_property
    def xmat(self) -> Vector:
        """(nbody, 3, 3)"""
        model, motion = self._forward.model, self._forward.motion
        placed = zip(model.body_link, model.body_frames, strict=True)
        return np.array([(motion.reference @ motion.frames[i] @ own).mat for i, own in placed])

    @cached_property
    def xipos(self) -> Vector:
        model = self._forward.model
        return self._in_world(model.body_link, [mass.center for mass in model.body_masses])

    @cached_property
    def site_xpos(self) -> Vector:
        model = self._forward.model
        return self._in_world(model.site_link, [frame.pos for frame in model.site_frames])

    @cached_property
    def subtree_com(self) -> Vector:
        mj = self._forward.model.mj
        moments = self.xipos * mj.body_mass[:, None]
        for body in reversed(range(1, mj.nbody)):
            moments[mj.body_parentid[body]] += moments[body]
        parts = zip(moments, mj.body_subtreemass, self.xipos, strict=True)
        return np.array([moment / mass if mass else own for moment, mass, own in parts])

    @cached_property
    def subtree_linvel(self) -> Vector:
        model, motion = self._forward.model, self._forward.motion
        mj, momenta = model.mj, zeros(model.mj.nbody, 3)
        for body in reversed(range(1, mj.nbody)):
            link, mass = model.body_link[body], model.body_masses[body]
            center = motion.frames[link].place(mass.center)
            momenta[body] += spatial.at_point(motion.cvel[link], center) * mass.total
            momenta[mj.body_parentid[body]] += momenta[body]
        masses = np.maximum(mj.body_subtreemass, spatial.TINY)
        return np.asarray(momenta @ motion.reference.mat.T / masses[:, None])

    @property
    def qfrc_actuator(self) -> Vector:
        return self._forward.actuation.qfrc_actuator

    @cached_property
    def cinert(self) -> Vector:
        model, frames = self._forward.model, self._forward.motion.frames
        cinert = zeros(model.mj.nbody, 10)
        for body, com in self._com_frames.items():
            inertia = Inertia.of(
                model.body_masses[body], frames[model.body_link[body]].seen_from(com)
            ).times(self._forward.variation.mass)
            tensor = inertia.about_origin()[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
            cinert[body] = (*tensor, *(inertia.center * inertia.mass), inertia.mass)
        return cinert

    @cached_property
    def cvel(self) -> Vector:
        model, motion = self._forward.model, self._forward.motion
        cvel = zeros(model.mj.nbody, 6)
        for body, com in self._com_frames.items():
            velocity = motion.cvel[model.body_link[body]]
            cvel[body] = (
                *(velocity[:3] @ com.mat),
                *(spatial.at_point(velocity, com.pos) @ com.mat),
            )
        return cvel

    @cached_property
    def cfrc_ext(self) -> Vector:
        cfrc_ext = zeros(self._forward.model.mj.nbody, 6)
        if self._stepped:
            wrenches, coupled = self._plane_wrenches, self._forward.constraints.coupled
            if coupled:
                wrenches = wrenches + coupled.body_wrenches(self._forward.qacc)
            for body, com in self._com_frames.items():
                torque, force = wrenches[body, :3], wrenches[body, 3:]
                torque = torque - spatial.cross(com.pos, force)
                cfrc_ext[body] = (*(torque @ com.mat), *(force @ com.mat))
        return cfrc_ext

    @cached_property
    def qfrc_constraint(self) -> Vector:
        forward, model = self._forward, self._forward.model
        qacc, constraints = forward.qacc, forward.constraints
        force = constraints.coupled.joint_forces(qacc) if constraints.coupled else zeros(len(qacc))
        for row in constraints.joint_rows:
            weight, offset = row.linearize()
            force[row.dof] += offset - weight * qacc[row.dof]
        for body, wrench in enumerate(self._plane_wrenches):
            for link in sorted(model.ancestry(model.body_link[body])):
                dofs = model.links[link].dofs
                force[dofs] += forward.motion.cdof[dofs] @ wrench
        return force

    @cached_property
    def _plane_wrenches(self) -> Vector:
        _, cacc = self._forward.solution
        wrenches = zeros(self._forward.model.mj.nbody, 6)
        for contacts, acceleration in zip(self._forward.constraints.contacts, cacc, strict=True):
            for contact in contacts.members:
                wrenches[contact.body] += contact.wrench(acceleration)
        return wrenches

    @cached_property
    def _com_frames(self) -> dict[int, Frame]:
        """For each body but the world: world axes at the centre of mass of the body's tree."""
        model, frames = self._forward.model, self._forward.motion.frames
        mj, bodies = model.mj, range(1, self._forward.model.mj.nbody)
        centers = zeros(mj.nbody, 3)
        for body in bodies:
            root, mass = mj.body_rootid[body], model.body_masses[body]
            share = mass.total / mj.body_subtreemass[root] if mass.total else 0.0
            centers[root] += frames[model.body_link[body]].place(mass.center) * share
        return {body: Frame(centers[mj.body_rootid[body]], frames[WORLD].mat) for body in bodies}

    def _in_world(self, links: list[int], points: list[Vector]) -> Vector:
        motion = self._forward.motion
        placed = map(Frame.place, (motion.frames[link] for link in links), points)
        return np.array([motion.reference.place(point) for point in placed])
