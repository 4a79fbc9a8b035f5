"""Find the accelerations that satisfy all soft constraints.

The problem is strictly convex and, with pyramidal cones, piecewise quadratic. Given the set of rows
that push, its solution is one linear solve. So guess the set from the last evaluation, solve, see
which rows were guessed wrong, and repeat until no lane has any. A lane that is done repeats the
same solve and gets the same bits, however long its neighbours take.
"""

from dataclasses import dataclass

from canter.jit import flow
from canter.jit.memory import Variable, Vector
from canter.physics.active_set import ReviseAll, ReviseFirst, Rule
from canter.physics.articulated import Articulated
from canter.physics.coupled_rows import CoupledRows
from canter.physics.joint_rows import JointRow
from canter.physics.model import Model
from canter.physics.plane_contacts import LinkContacts
from canter.physics.spatial import zeros

# Almost every solve ends within a few Newton steps. One that is still going may be cycling.
NEWTON_ITERATIONS = 10
# Bounds the time spent on a state so extreme that rounding swamps the problem.
MOST_ITERATIONS = 1000


@dataclass(frozen=True)
class Dynamics:
    """The equations of motion without constraints."""

    cdof: Vector  # (nv, 6)
    inertias: list[Vector]  # (6, 6) of each link
    wrenches: Vector  # (links, 6) on each link, less what its present motion takes
    force: Vector  # (nv,) on the joints


@dataclass(frozen=True)
class Constraints:
    joint_rows: list[JointRow]
    contacts: list[LinkContacts]  # with planes, for each link
    coupled: CoupledRows | None

    def revise(self, qacc: Vector, cacc: Vector, rule: Rule) -> None:
        rule([row.revision(qacc[row.dof]) for row in self.joint_rows])
        for contacts, acceleration in zip(self.contacts, cacc, strict=True):
            contacts.revise(acceleration, rule)
        if self.coupled:
            self.coupled.revise(qacc, rule)


def solve(model: Model, dynamics: Dynamics, constraints: Constraints) -> tuple[Vector, Vector]:
    """qacc, and the (links, 6) part of each link's acceleration that is due to it."""
    with flow.repeat() as loop:
        qacc, cacc = _solve_active_set(model, dynamics, constraints)
        changes = Variable(0.0)
        with flow.when(loop.index < NEWTON_ITERATIONS):
            constraints.revise(qacc, cacc, ReviseAll(changes))
        with flow.when(loop.index >= NEWTON_ITERATIONS):
            constraints.revise(qacc, cacc, ReviseFirst(changes, flow.as_real(loop.index)))
        loop.again_if(flow.any_lane(changes.get() > 0.0) & (loop.index < MOST_ITERATIONS))
    return qacc, cacc


def _solve_active_set(
    model: Model, dynamics: Dynamics, constraints: Constraints
) -> tuple[Vector, Vector]:
    def load(link: int) -> tuple[Vector, Vector]:
        return constraints.contacts[link].stiffen(dynamics.inertias[link], dynamics.wrenches[link])

    diagonal, force = model.mj.dof_armature.astype(object), dynamics.force.copy()
    for row in constraints.joint_rows:
        weight, offset = row.linearize()
        diagonal[row.dof] += weight
        force[row.dof] += offset

    system = Articulated(model, dynamics.cdof, load, diagonal, force)
    return system.outward(constraints.coupled.correct(system) if constraints.coupled else system.scaled)


def solve_free(model: Model, dynamics: Dynamics, extra: Vector, force: Vector) -> Vector:
    """Solve (M + diag(extra)) x = force."""
    diagonal = model.mj.dof_armature + extra
    system = Articulated(
        model, dynamics.cdof, lambda link: (dynamics.inertias[link], zeros(6)), diagonal, force
    )
    return system.outward(system.scaled)[0]
