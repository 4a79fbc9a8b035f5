"""Solve (M + diagonal) qacc = force in time linear in the dofs, without ever forming M.

This is Featherstone's articulated-body recursion, read as a factorisation L D L'. It takes any
symmetric 6x6 inertia for a link, so a contact with the ground is just more inertia.

A load is a link's inertia with the wrench on it as a seventh column.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from canter.jit import flow
from canter.jit.graph import Scalar, Value
from canter.jit.memory import Kept, Vector
from canter.physics.model import Model
from canter.physics.spatial import symmetric_product, zeros


class Articulated:
    """Give it each link, children before parents, and then ask for the `outward` sweep."""

    def __init__(self, model: Model, cdof: Vector):
        self._model, self._cdof = model, cdof
        self._from_children = zeros(len(model.links), 6, 7)
        self._factors = zeros(len(cdof), 8)
        self._coupling = self._factors[:, :6]  # each dof's acceleration per parent acceleration
        self.inverse_pivots = self._factors[:, 6]  # 1 / D
        self.scaled = self._factors[:, 7]  # the forces, after the inverses of L and D

    def with_children(self, index: int, load: Vector) -> Vector:
        return np.asarray(load + self._from_children[index])

    def eliminate(self, index: int, load: Vector, diagonal: Vector, force: Vector) -> None:
        """Factorise the link's dofs, and pass what remains of its load to its parent."""
        link, inertia, wrench = self._model.links[index], load[:, :6], load[:, 6]
        for dof in reversed(link.dofs):
            momentum = inertia @ self._cdof[dof]
            self.inverse_pivots[dof] = 1.0 / (self._cdof[dof] @ momentum + diagonal[dof])
            self._coupling[dof] = momentum * self.inverse_pivots[dof]
            inertia = inertia - symmetric_product(self._coupling[dof], momentum)
            reduced, wrench = self._absorb(dof, force[dof], wrench)
            self.scaled[dof] = reduced * self.inverse_pivots[dof]
        self._from_children[link.parent] += np.column_stack([inertia, wrench])

    @contextmanager
    def only_when(self, changed: Value, limb: range) -> Iterator[None]:
        """The body eliminates a limb. If that has not changed, its last results are used again."""
        links = self._model.links
        parent, dofs = (
            links[limb[0]].parent,
            range(links[limb[0]].dofs[0], links[limb[-1]].dofs.stop),
        )
        siblings = self._from_children[parent].copy()
        self._from_children[parent] = 0.0
        with flow.when(changed):
            yield
            factors, passed_on = Kept(self._factors[dofs]), Kept(self._from_children[parent])
        self._factors[dofs], self._from_children[parent] = factors.get(), siblings + passed_on.get()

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
        for index in model.by_depth:
            link = model.links[index]
            cacc[index] = cacc[link.parent]
            for dof in link.dofs:
                qacc[dof] -= self._coupling[dof] @ cacc[index]
                cacc[index] += self._cdof[dof] * qacc[dof]
        return qacc, cacc

    def solve(self, force: Vector) -> Vector:
        return self.outward(self.inward(force) * self.inverse_pivots)[0]

    def _absorb(self, dof: int, force: Scalar, wrench: Vector) -> tuple[Scalar, Vector]:
        """The force that accelerates this dof, and the wrench that it passes to its parent."""
        reduced = force + self._cdof[dof] @ wrench
        return reduced, wrench - self._coupling[dof] * reduced
