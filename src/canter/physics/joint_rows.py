"""Constraints on a single dof: the limits of slides and hinges, and friction loss."""

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.active_set import Revision, WarmStart, one_sided, starting_weight
from canter.physics.model import Joint, Link, Model
from canter.physics.softness import Softness


def limited_links(model: Model) -> list[int]:
    enabled = model.enabled("constraint") and model.enabled("limit")
    links = model.moving_links if enabled else []
    return [index for index in links if model.mj.jnt_limited[model.links[index].jnt_id]]


def limit_softness(model: Model, link: Link) -> Softness:
    mj, jnt = model.mj, link.jnt_id
    invweight = mj.dof_invweight0[link.dofs[0]]
    return Softness.of(model, mj.jnt_solref[jnt], mj.jnt_solimp[jnt], invweight)


class Limit:
    """One row serves both ends of the range, since only the nearer can be in reach."""

    def __init__(self, model: Model, link: Link, qpos: Vector, qvel: Vector, warm: WarmStart):
        self.dof = link.dofs[0]
        low, high = model.mj.jnt_range[link.jnt_id]
        off_center = qpos[link.qposadr] - (low + high) / 2
        depth = abs(off_center) - ((high - low) / 2 - model.mj.jnt_margin[link.jnt_id])
        softness = limit_softness(model, link)
        stiffness, spring = softness.at_depth(depth)
        self._stiffness = ops.where(depth > 0.0, stiffness, 0.0)
        self._inward = ops.where(off_center < 0.0, 1.0, -1.0)
        self._aref = self._inward * spring - softness.damper * qvel[self.dof]  # of the dof itself

        self._weight = warm.variable()
        last_stiffness = warm.variable()
        starting_weight(self._weight, last_stiffness.get() > 0.0, self._stiffness, 1.0)
        last_stiffness.set(self._stiffness)

    def linearize(self) -> tuple[Scalar, Scalar]:
        """The row's force is `offset - weight * qacc`. Gives the weight and the offset."""
        weight = self._weight.get()
        return weight, weight * self._aref

    def revision(self, qacc: Scalar) -> Revision:
        return one_sided(self._weight, self._stiffness, self._inward * (qacc - self._aref))


class FrictionLoss:
    """Holds its dof like a stiff damper until the force reaches the limit, and then slips."""

    def __init__(self, model: Model, dof: int, qvel: Vector, warm: WarmStart):
        mj, self.dof = model.mj, dof
        softness = Softness.of(
            model, mj.dof_solref[dof], mj.dof_solimp[dof], mj.dof_invweight0[dof]
        )
        self._stiffness, _ = softness.at_depth(0.0)
        self._limit = mj.dof_frictionloss[dof]
        self._aref = -softness.damper * qvel[dof]
        self._slip = warm.variable()  # the sign of the saturated force, or zero

    def linearize(self) -> tuple[Scalar, Scalar]:
        slip = self._slip.get()
        weight = ops.where(abs(slip) > 0.0, 0.0, self._stiffness)
        return weight, weight * self._aref + slip * self._limit

    def revision(self, qacc: Scalar) -> Revision:
        slip, shortfall, reach = self._slip.get(), self._aref - qacc, self._limit / self._stiffness
        slipping = abs(slip) > 0.0
        violation = ops.where(slipping, reach - slip * shortfall, abs(shortfall) - reach)
        # A slipping dof must hold before it slips the other way, or the solver could cycle.
        switched = ops.where(slipping, 0.0, ops.where(shortfall < 0.0, -1.0, 1.0))
        return Revision(self._slip, ops.where(violation > 0.0, switched, slip), violation)


JointRow = Limit | FrictionLoss


def joint_rows(model: Model, qpos: Vector, qvel: Vector, warm: WarmStart) -> list[JointRow]:
    links = [model.links[index] for index in limited_links(model)]
    rows: list[JointRow] = [
        Limit(model, link, qpos, qvel, warm) for link in links if link.joint is not Joint.BALL
    ]
    if model.enabled("constraint") and model.enabled("frictionloss"):
        dofs = model.mj.dof_frictionloss.nonzero()[0].tolist()
        rows += [FrictionLoss(model, dof, qvel, warm) for dof in dofs]
    return rows
