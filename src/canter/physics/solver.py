"""Find the accelerations that satisfy all soft constraints.

The problem is strictly convex and, with pyramidal cones, piecewise quadratic. Given the set of rows
that push, its solution is one linear solve. So guess the set from the last evaluation, solve, see
which rows were guessed wrong, and repeat until no lane has any. A lane that is done repeats the
same solve and gets the same bits, however long its neighbours take.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from canter.jit import flow
from canter.jit.memory import Variable, Vector
from canter.physics.active_set import ReviseAll, ReviseFirst, Rule
from canter.physics.articulated import Articulated
from canter.physics.coupled_rows import CoupledRows
from canter.physics.joint_rows import JointRow
from canter.physics.model import WORLD, Model
from canter.physics.plane_contacts import LinkContacts
from canter.physics.spatial import zeros

# Almost every solve ends within a few Newton steps. One that is still going may be cycling.
NEWTON_ITERATIONS = 10
# Bounds the time spent on a state so extreme that rounding swamps the problem.
MOST_ITERATIONS = 1000
# Later passes skip the limbs whose rows have not changed. With two, one is seldom skipped.
FEWEST_LIMBS = 3


@dataclass(frozen=True)
class Dynamics:
    """The equations of motion without constraints."""

    cdof: Vector  # (nv, 6)
    inertias: Vector  # (links, 6, 6)
    wrenches: Vector  # (links, 6) on each link, less what its present motion takes
    force: Vector  # (nv,) on the joints


@dataclass(frozen=True)
class Constraints:
    joint_rows: list[JointRow]
    contacts: list[LinkContacts]  # with planes, for each link
    coupled: CoupledRows | None


def solve(model: Model, dynamics: Dynamics, constraints: Constraints) -> tuple[Vector, Vector]:
    """qacc, and the (links, 6) part of each link's acceleration that is due to it."""
    limbs = _limbs(model)
    trunk = [link for link in model.by_depth if not any(link in limb for limb in limbs)]
    parts = [trunk, *limbs]
    changes = [Variable(1.0) for _ in parts]
    with flow.repeat() as loop:
        cautious = loop.index >= NEWTON_ITERATIONS
        system = Articulated(model, dynamics.cdof)
        for limb, changed in zip(limbs, changes[1:], strict=True):
            with system.only_when(flow.any_lane(changed.get() > 0.0) | cautious, limb):
                _eliminate(model, system, limb, dynamics, constraints)
        _eliminate(model, system, trunk, dynamics, constraints)
        coupled = constraints.coupled
        qacc, cacc = system.outward(coupled.correct(system) if coupled else system.scaled)

        for changed in changes:
            changed.set(0.0)
        with flow.when(~cautious):
            _revise(model, constraints, parts, list(map(ReviseAll, changes)), qacc, cacc)
        with flow.when(cautious):
            rule = ReviseFirst(changes[0], flow.as_real(loop.index))
            _revise(model, constraints, parts, [rule] * len(parts), qacc, cacc)
        unsettled = flow.any_lane(sum(changed.get() for changed in changes) > 0.0)
        loop.again_if(unsettled & (loop.index < MOST_ITERATIONS))
    return qacc, cacc


def factor(model: Model, dynamics: Dynamics, extra: Vector) -> Articulated:
    """Of M + diag(extra), without constraints."""
    system, diagonal = Articulated(model, dynamics.cdof), model.mj.dof_armature + extra
    for link in reversed(model.by_depth):
        load = system.with_children(link, np.column_stack([dynamics.inertias[link], zeros(6)]))
        system.eliminate(link, load, diagonal, zeros(model.mj.nv))
    return system


def _eliminate(
    model: Model,
    system: Articulated,
    links: Sequence[int],
    dynamics: Dynamics,
    constraints: Constraints,
) -> None:
    """One link at a time, so that its load stays in registers."""
    diagonal, force = model.mj.dof_armature.astype(object), dynamics.force.copy()
    for link in reversed(links):
        own = np.column_stack([dynamics.inertias[link], dynamics.wrenches[link]])
        load = constraints.contacts[link].stiffen(system.with_children(link, own))
        for row in _rows_on(model, [link], constraints):
            weight, offset = row.linearize()
            diagonal[row.dof] += weight
            force[row.dof] += offset
        system.eliminate(link, load, diagonal, force)


def _revise(
    model: Model,
    constraints: Constraints,
    parts: Sequence[Sequence[int]],
    rules: Sequence[Rule],
    qacc: Vector,
    cacc: Vector,
) -> None:
    """Each part of the robot has its rule. Coupled rows count with the first, the trunk."""
    for links, rule in zip(parts, rules, strict=True):
        rule([row.revision(qacc[row.dof]) for row in _rows_on(model, links, constraints)])
        for link in links:
            constraints.contacts[link].revise(cacc[link], rule)
    if constraints.coupled:
        constraints.coupled.revise(qacc, rules[0])


def _rows_on(model: Model, links: Sequence[int], constraints: Constraints) -> list[JointRow]:
    dofs = {dof for link in links for dof in model.links[link].dofs}
    return [row for row in constraints.joint_rows if row.dof in dofs]


def _limbs(model: Model) -> list[range]:
    """The unbranched chains that end in a leaf, if there are enough to be worth skipping."""
    children = Counter(link.parent for link in model.links[1:])
    limbs = []
    for leaf in (link for link in model.moving_links if not children[link]):
        first = leaf
        while (parent := model.links[first].parent) != WORLD and children[parent] == 1:
            first = parent
        limbs.append(range(first, leaf + 1))
    return limbs if len(limbs) >= FEWEST_LIMBS else []
