"""The state of a group of lanes, and MuJoCo's integrators to advance it."""

import mujoco
import numpy as np

from canter.jit import flow
from canter.jit.graph import Scalar
from canter.jit.memory import Buffer, Lookup, Vector
from canter.physics import passive, spatial
from canter.physics.active_set import ColdStart, WarmStart
from canter.physics.data import Data
from canter.physics.forward import Forward
from canter.physics.model import Joint, Model
from canter.physics.solver import factor
from canter.physics.spatial import zeros

# For each stage of RK4: the weight of its slope in the running sum, and then what the next state
# is built from: a share of this slope, and a share of the sum before it.
_RK4 = ((1 / 6, 1 / 2, 0.0), (1 / 3, 1 / 2, 0.0), (1 / 3, 1.0, 0.0), (1 / 6, 1 / 6, 1.0))


class Simulation:
    def __init__(self, model: Model):
        self.model = model
        self.state = Buffer(model.mj.nq + model.mj.nv)  # qpos, then qvel
        self._warm = WarmStart()

    def step(self, ctrl: Vector, repeats: int) -> Data:
        """The counterpart of mj_step with nstep=repeats."""
        is_rk4 = self.model.mj.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4
        with flow.count(repeats):
            last = self._runge_kutta(ctrl) if is_rk4 else self._semi_implicit(ctrl)
        return Data(*self._read(), last, True)

    def restart(self, lanes: Scalar) -> Data:
        """Forget the past of these lanes, whose state has been replaced, and evaluate it."""
        self._warm.clear(lanes)
        return self.evaluate()

    def evaluate(self) -> Data:
        """The counterpart of mj_forward, with no control. Only what is then read costs time."""
        qpos, qvel = self._read()
        forward = Forward(self.model, qpos, qvel, zeros(self.model.mj.nu), ColdStart())
        return Data(qpos, qvel, forward, False)

    def _read(self) -> tuple[Vector, Vector]:
        state = self.state.get()
        return state[: self.model.mj.nq], state[self.model.mj.nq :]

    def _semi_implicit(self, ctrl: Vector) -> Forward:
        """Euler and implicitfast, which differ in the damping that they treat implicitly."""
        model, timestep = self.model, self.model.mj.opt.timestep
        forward = Forward(model, *self._read(), ctrl, self._warm)
        damping = passive.damping(model)
        if model.mj.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST:
            damping = damping + forward.actuation.damping
        elif not model.enabled("eulerdamp"):
            damping = damping * 0
        # (M + h B) a' = M a, so a' = a - (M + h B)^-1 h B a, and no force is needed again.
        # Without damping all of this folds away.
        extra = damping * timestep
        damped = factor(model, forward.dynamics, extra)
        qacc = forward.qacc - damped.solve(extra * forward.qacc)
        qvel = forward.qvel + qacc * timestep
        self.state.set([*self._displace(forward.qpos, qvel * timestep), *qvel])
        return forward

    def _runge_kutta(self, ctrl: Vector) -> Forward:
        """The stages are a loop, so that the code for forward dynamics exists once."""
        mj, nv = self.model.mj, self.model.mj.nv
        qpos, qvel = self._read()
        total, offset = Buffer(2 * nv), Buffer(nv)
        total.set(zeros(2 * nv))
        offset.set(zeros(nv))
        with flow.count(len(_RK4)) as stage:
            forward = Forward(self.model, *self._read(), ctrl, self._warm)
            qacc = forward.qacc
            slope = np.append(self._position_rate(offset, forward.qvel), qacc)
            weight, of_slope, of_total = Lookup(
                np.array(_RK4) * (mj.opt.timestep, mj.opt.timestep, 1)
            )[stage]
            before = total.get()
            change = slope * of_slope + before * of_total
            total.set(before + slope * weight)
            offset.set(change[:nv])
            self.state.set([*self._displace(qpos, change[:nv]), *(qvel + change[nv:])])
        return forward

    def _position_rate(self, offset: Buffer, qvel: Vector) -> Vector:
        """The rate of the offset from the step's first pose: Munthe-Kaas's correction of qvel."""
        rate = qvel.copy()
        for link in self.model.links:
            if link.joint is Joint.BALL:
                rate[link.dofs] = spatial.rotation_rate(offset.get()[link.dofs], qvel[link.dofs])
        return rate

    def _displace(self, qpos: Vector, offset: Vector) -> Vector:
        """The counterpart of mj_integratePos."""
        moved = qpos.copy()
        for link in self.model.links[1:]:
            if link.joint is Joint.BALL:
                moved[link.quaternion] = spatial.turn(qpos[link.quaternion], offset[link.dofs])
            else:
                moved[link.qposadr] += offset[link.dofs[0]]
        return moved
