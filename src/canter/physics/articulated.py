"""Solve (M + diagonal) qacc = force in time linear in the dofs, without ever forming M.

This is Featherstone's articulated-body recursion, read as a factorisation L D L'. It takes any
symmetric 6x6 inertia for a link, so a contact with the ground is just more inertia.
"""

from collections.abc import Sequence

from canter.jit.memory import Vector
from canter.physics.model import WORLD, Model
from canter.physics.spatial import symmetric_product, zeros


class Articulated:
    def __init__(self, model: Model, cdof: Vector, inertias: Sequence[Vector], diagonal: Vector):
        self._model, self._cdof = model, cdof
        self.inverse_pivots = zeros(len(cdof))  # 1 / D
        self._coupling = zeros(len(cdof), 6)  # each dof's acceleration per parent acceleration
        inertias = list(inertias)
        for index in reversed(model.moving_links):
            link, inertia = model.links[index], inertias[index]
            for dof in reversed(link.dofs):
                momentum = inertia @ cdof[dof]
                self.inverse_pivots[dof] = 1.0 / (cdof[dof] @ momentum + diagonal[dof])
                self._coupling[dof] = momentum * self.inverse_pivots[dof]
                inertia = inertia - symmetric_product(self._coupling[dof], momentum)
            if link.parent != WORLD:
                inertias[link.parent] = inertias[link.parent] + inertia

    def inward(self, force: Vector, wrenches: Vector | None = None) -> Vector:
        """From the leaves: apply the inverse of L to joint forces, and to wrenches on the links."""
        model, reduced = self._model, force.copy()
        wrenches = zeros(len(model.links), 6) if wrenches is None else wrenches.copy()
        for index in reversed(model.moving_links):
            link, wrench = model.links[index], wrenches[index]
            for dof in reversed(link.dofs):
                reduced[dof] += self._cdof[dof] @ wrench
                wrench = wrench - self._coupling[dof] * reduced[dof]
            wrenches[link.parent] += wrench
        return reduced

    def outward(self, scaled: Vector) -> tuple[Vector, Vector]:
        """From the root: apply the inverse of L'. Gives qacc, and the motion it gives each link."""
        model, qacc = self._model, scaled.copy()
        cacc = zeros(len(model.links), 6)
        for index in model.moving_links:
            link = model.links[index]
            cacc[index] = cacc[link.parent]
            for dof in link.dofs:
                qacc[dof] -= self._coupling[dof] @ cacc[index]
                cacc[index] += self._cdof[dof] * qacc[dof]
        return qacc, cacc

    def solve(self, force: Vector) -> Vector:
        return self.outward(self.inward(force) * self.inverse_pivots)[0]
