"""Which constraint rows are pushing: how the solver remembers that, and how it revises it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from canter.jit import flow, ops
from canter.jit.graph import Scalar, current
from canter.jit.memory import Buffer, Variable


class WarmStart:
    """What one evaluation hands to the next. All zeros is a cold start."""

    def __init__(self) -> None:
        self._buffers: list[Buffer] = []
        self._cleared = False

    def buffer(self, size: int) -> Buffer:
        if self._cleared:
            raise ValueError("Trace the step before the restart, which clears what steps keep.")
        self._buffers.append(Buffer(size))
        return self._buffers[-1]

    def variable(self) -> Variable:
        return Variable.at(self.buffer(1), 0)

    def clear(self, lanes: Scalar) -> None:
        self._cleared = True
        for buffer in self._buffers:
            flow.fill(buffer, 0.0, lanes)


class ColdStart(WarmStart):
    """For an evaluation that has no past."""

    def buffer(self, size: int) -> Buffer:
        buffer = Buffer(size)
        flow.fill(buffer, 0.0, True)
        return buffer


@dataclass(frozen=True)
class Revision:
    """The state that a row should have, given the last solution."""

    state: Variable
    wanted: Scalar
    violation: Scalar  # how far past the switch its acceleration is, if the two differ


def starting_weight(weight: Variable, was_present: Scalar, stiffness: Scalar, aref: Scalar) -> None:
    """Guess that a one-sided row does what it last did or, if it is new, what it would at rest."""
    pushing = ops.where(was_present, weight.get(), aref) > 0.0
    weight.set(ops.where(pushing, stiffness, 0.0))


def one_sided(weight: Variable, stiffness: Scalar, residual: Scalar) -> Revision:
    """A limit or contact pushes while `residual = J qacc - aref` is negative."""
    return Revision(weight, ops.where(residual < 0.0, stiffness, 0.0), abs(residual))


class ReviseAll:
    """Switch every row that is wrong. This is Newton's method: quick, but it can cycle."""

    def __init__(self, changes: Variable):
        self._changes = changes

    def __call__(self, revisions: Sequence[Revision]) -> None:
        changes = [revision.wanted - revision.state.get() for revision in revisions]
        self._changes.set(self._changes.get() + ops.sum_of_squares(changes))
        for revision in revisions:
            revision.state.set(revision.wanted)


class ReviseFirst:
    """Switch only the first wrong row of each lane.

    This is Murty's least-index rule, which cannot cycle when the problem is strictly convex. Its
    tolerance keeps rounding from switching a row that sits exactly on the edge back and forth.
    """

    def __init__(self, changes: Variable, iteration: Scalar):
        self._changes = changes
        self._tolerance = iteration * iteration * (16 * float(np.finfo(current().dtype).eps))

    def __call__(self, revisions: Sequence[Revision]) -> None:
        changes = self._changes.get()
        for revision in revisions:
            state = revision.state.get()
            switch = (changes <= 0.0) & (revision.violation > self._tolerance)
            revision.state.set(ops.where(switch, revision.wanted, state))
            changes = ops.where(switch, abs(revision.wanted - state), changes)
        self._changes.set(changes)


Rule = ReviseAll | ReviseFirst
