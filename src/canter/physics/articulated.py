"""Solve (M + diagonal) qacc = force in time linear in the dofs, without ever forming M.

This is Featherstone's articulated-body recursion, read as a factorisation L D L'. It takes any
symmetric 6x6 inertia for a link, so a contact with the ground is just more inertia.
"""

from collections.abc import Callable

from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.model import Model
from canter.physics.spatial import symmetric_product, zeros

# Gives a link's own inertia and the wrench on it. It is asked only when that link's turn has come,
# so that the answer can stay in registers.
Load = Callable[[int], tuple[Vector, Vector]]


class Articulated:
    """Factorises from the leaves inward, and reduces the forces in the same sweep."""

    def __init__(self, model: Model, cdof: Vector, load: Load, diagonal: Vector, force: Vector):
        self._model, self._cdof = model, cdof
        self.inverse_pivots = zeros(len(cdof))  # 1 / D
        self._coupling = zeros(len(cdof), 6)  # each dof's acceleration per parent acceleration
        self.scaled = zeros(len(cdof))  # the forces, after the inverses of L and D
        inertias, wrenches = zeros(len(model.links), 6, 6), zeros(len(model.links), 6)
        for index in reversed(model.moving_links):
            link, (inertia, wrench) = model.links[index], load(index)
            inertia, wrench = inertia + inertias[index], wrench + wrenches[index]
            for dof in reversed(link.dofs):
                momentum = inertia @ cdof[dof]
                self.inverse_pivots[dof] = 1.0 / (cdof[dof] @ momentum + diagonal[dof])
                self._coupling[dof] = momentum * self.inverse_pivots[dof]
                inertia = inertia - symmetric_product(self._coupling[dof], momentum)
                reduced, wrench = self._absorb(dof, force[dof], wrench)
                self.scaled[dof] = reduced * self.inverse_pivots[dof]
            inertias[link.parent] += inertia
            wrenches[link.parent] += wrench

    def inward(self, force: Vector) -> Vector:
        """Apply the inverse of L to other joint forces."""
        model, reduced = self._model, force.copy()
        wrenches = zeros(len(model.links), 6)
        for index in reversed(model.moving_links):
            link, wrench = model.links[index], wrenches[index]
            for dof in reversed(link.dofs):
                reduced[dof], wrench = self._absorb(dof, force[dof], wrench)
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

    def _absorb(self, dof: int, force: Scalar, wrench: Vector) -> tuple[Scalar, Vector]:
        """The force that accelerates this dof, and the wrench that it passes to its parent."""
        reduced = force + self._cdof[dof] @ wrench
        return reduced, wrench - self._coupling[dof] * reduced
