"""Rows that act between two links, and so do not fit the articulated-body recursion.

There can be hundreds, of which a few are present at a time and different ones in each lane. So
each lane packs its own into the first slots of a list, and the code loops over the slots in use.
The solver takes each as a rank-one update (Sherman-Morrison) to its factorisation.
"""

from typing import NamedTuple

import numpy as np

from canter.jit import flow, ops
from canter.jit.graph import Kind, Scalar, Value
from canter.jit.memory import Buffer, Records, Variable, Vector
from canter.physics.active_set import Rule, WarmStart, one_sided, starting_weight
from canter.physics.articulated import Articulated
from canter.physics.model import Model
from canter.physics.spatial import zeros


class Row(NamedTuple):
    """Pushes the second link along a wrench, and the first against it. Indices are reals here."""

    first_link: Scalar
    second_link: Scalar
    first_body: Scalar  # where the force counts in cfrc_ext
    second_body: Scalar
    stiffness: Scalar
    spring: Scalar
    damper: Scalar


class CoupledRows:
    def __init__(self, model: Model, capacity: int, between: set[int], warm: WarmStart):
        """`between` holds the links whose joints can lie between the two ends of a row."""
        self._model, self._between = model, between
        nv = model.mj.nv
        self._rows, self._wrenches = Records(capacity, len(Row._fields)), Records(capacity, 6)
        self._jacobians, self._aref = Records(capacity, nv), Buffer(capacity)
        self._responses, self._gains = Records(capacity, nv), Buffer(capacity)
        self._weights, self._stiffness = Buffer(capacity), Buffer(capacity)
        self._ends = Buffer(capacity)  # tells whether a slot still holds the same row
        self._count = warm.variable()  # in each lane
        self._last_count = self._count.get()
        self._count.set(0.0)
        self._slots = Variable(0, Kind.INDEX)  # the largest count

    def add(self, present: Scalar, wrench: Vector, row: Row) -> None:
        count = self._count.get()
        with flow.repeat() as loop:
            slot = flow.as_real(loop.index)
            here = present & (slot <= count) & (count <= slot)
            self._rows.put(loop.index, row, here)
            self._wrenches.put(loop.index, wrench, here)
            loop.again_if(flow.any_lane(present & (slot < count)))
        self._count.set(ops.where(present, count + 1.0, count))

    def assemble(self, cdof: Vector, qvel: Vector) -> None:
        """After the last `add`, find each row's Jacobian and reference acceleration."""
        count = self._count.get()
        with flow.when(flow.any_lane(count > 0.0)), flow.repeat() as loop:
            slot, number = loop.index, flow.as_real(loop.index)
            filled = number < count
            row = Row(*ops.where(filled, self._rows[slot], 0.0))
            wrench = ops.where(filled, self._wrenches[slot], 0.0)
            jacobian = self._signs(row) * (cdof @ wrench)
            self._jacobians.put(slot, jacobian)
            self._aref[slot] = row.spring - row.damper * (jacobian @ qvel)

            ends = row.first_link * len(self._model.links) + row.second_link
            same = (number < self._last_count) & (abs(ends - self._ends[slot]) <= 0.0)
            starting_weight(Variable.at(self._weights, slot), same, row.stiffness, self._aref[slot])
            self._ends[slot], self._stiffness[slot] = ends, row.stiffness
            self._slots.set(slot + 1)
            loop.again_if(flow.any_lane(number + 1.0 < count))

    def correct(self, system: Articulated) -> Vector:
        """`system.scaled`, as it would be with the pushing rows."""
        scaled = system.scaled
        solution, response = Buffer(len(scaled)), Buffer(len(scaled))
        solution.set(scaled)
        updates = Variable(0, Kind.INDEX)
        with flow.count(self._slots.get()) as slot:
            weight = self._weights[slot]
            with flow.when(flow.any_lane(weight > 0.0)):
                reduced = system.inward(self._jacobian(slot))
                response.set(reduced * system.inverse_pivots)
                with flow.count(updates.get()) as earlier:
                    direction = self._responses[earlier]
                    overlap = direction @ reduced * self._gains[earlier]
                    response.set(response.get() - direction * overlap)
                direction, before = response.get(), solution.get()
                gain = weight / (1.0 + weight * (direction @ reduced))
                solution.set(before + direction * (gain * (self._aref[slot] - before @ reduced)))
                self._responses.put(updates.get(), direction)
                self._gains[updates.get()] = gain
                updates.set(updates.get() + 1)
        return solution.get()

    def revise(self, qacc: Vector, rule: Rule) -> None:
        with flow.count(self._slots.get()) as slot:
            weight = Variable.at(self._weights, slot)
            rule([one_sided(weight, self._stiffness[slot], self._residual(slot, qacc))])

    def joint_forces(self, qacc: Vector) -> Vector:
        """(nv,) once the solver has converged."""
        total = Buffer(len(qacc))
        total.set(zeros(len(qacc)))
        with flow.count(self._slots.get()) as slot:
            total.set(total.get() + self._jacobian(slot) * self._force(slot, qacc))
        return total.get()

    def body_wrenches(self, qacc: Vector) -> Vector:
        """(nbody, 6) once the solver has converged."""
        bodies = self._model.mj.nbody
        total = Records(bodies, 6)
        with flow.count(bodies) as body:
            total.put(body, zeros(6))
        with flow.count(self._slots.get()) as slot:
            row, filled = Row(*self._rows[slot]), flow.as_real(slot) < self._count.get()
            wrench = ops.where(filled, self._wrenches[slot] * self._force(slot, qacc), 0.0)
            with flow.count(bodies) as body:
                number = flow.as_real(body)
                sign = _within(row.second_body, number, number)
                sign -= _within(row.first_body, number, number)
                total.put(body, total[body] + wrench * sign)
        return np.array([total[body] for body in range(bodies)])

    def _signs(self, row: Row) -> Vector:
        """(nv,) 1 for dofs that move only the second link, -1 for only the first, or else 0."""
        model, signs = self._model, zeros(self._model.mj.nv)
        for link in sorted(self._between):
            last = model.last_descendant(link)
            sign = _within(row.second_link, link, last) - _within(row.first_link, link, last)
            signs[model.links[link].dofs] = sign
        return signs

    def _jacobian(self, slot: Value) -> Vector:
        jacobian, stored = zeros(self._model.mj.nv), self._jacobians[slot]
        for link in self._between:
            jacobian[self._model.links[link].dofs] = stored[self._model.links[link].dofs]
        return jacobian

    def _residual(self, slot: Value, qacc: Vector) -> Scalar:
        return self._jacobian(slot) @ qacc - self._aref[slot]

    def _force(self, slot: Value, qacc: Vector) -> Scalar:
        return -self._weights[slot] * self._residual(slot, qacc)


def _within(index: Scalar, first: Scalar, last: Scalar) -> Scalar:
    return ops.where((first <= index) & (index <= last), 1.0, 0.0)
