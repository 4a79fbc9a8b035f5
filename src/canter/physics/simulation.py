"""The state of a group of lanes, and MuJoCo's integrators to advance it."""

from collections.abc import Callable, Iterable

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
from canter.physics.spatial import vector, zeros
from canter.physics.variation import NOMINAL, Variation

# For each stage of RK4: the weight of its slope in the running sum, and then what the next state
# is built from: a share of this slope, and a share of the sum before it.
_RK4 = ((1 / 6, 1 / 2, 0.0), (1 / 3, 1 / 2, 0.0), (1 / 3, 1.0, 0.0), (1 / 6, 1 / 6, 1.0))


class Simulation:
    """Its state ends in `memory` numbers that are the task's. `vary` reads them."""

    def __init__(
        self, model: Model, memory: int = 0, vary: Callable[[Vector], Variation] = lambda _: NOMINAL
    ):
        self.model = model
        self._physical = model.mj.nq + model.mj.nv
        self.state = Buffer(self._physical + memory)  # qpos, qvel, memory
        self._warm, self._vary = WarmStart(), vary

    @property
    def memory(self) -> Vector:
        return vector(*(self.state[i] for i in range(self._physical, self.state.size)))

    @memory.setter
    def memory(self, values: Vector) -> None:
        self._write(values, first=self._physical)

    def step(self, ctrl: Vector, repeats: int) -> Data:
        """The counterpart of mj_step with nstep=repeats."""
        is_rk4 = self.model.mj.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4
        integrate = self._runge_kutta if is_rk4 else self._semi_implicit
        variation = self._vary(self.memory)
        with flow.count(repeats):
            last = integrate(ctrl, variation)
        return Data(*self._read(), self.memory, last, True)

    def restart(self, lanes: Scalar) -> Data:
        """Forget the past of these lanes, whose state has been replaced, and evaluate it."""
        self._warm.clear(lanes)
        return self.evaluate()

    def evaluate(self) -> Data:
        """The counterpart of mj_forward, with no control. Only what is then read costs time."""
        (qpos, qvel), memory, ctrl = self._read(), self.memory, zeros(self.model.mj.nu)
        forward = Forward(self.model, qpos, qvel, ctrl, ColdStart(), self._vary(memory))
        return Data(qpos, qvel, memory, forward, False)

    def _read(self) -> tuple[Vector, Vector]:
        state = vector(*(self.state[i] for i in range(self._physical)))
        return state[: self.model.mj.nq], state[self.model.mj.nq :]

    def _write(self, values: Iterable[Scalar], first: int = 0) -> None:
        for index, value in enumerate(values, first):
            self.state[index] = value

    def _semi_implicit(self, ctrl: Vector, variation: Variation) -> Forward:
        """Euler and implicitfast, which differ in the damping that they treat implicitly."""
        model, timestep = self.model, self.model.mj.opt.timestep
        forward = Forward(model, *self._read(), ctrl, self._warm, variation)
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
        self._write([*self._displace(forward.qpos, qvel * timestep), *qvel])
        return forward

    def _runge_kutta(self, ctrl: Vector, variation: Variation) -> Forward:
        """The stages are a loop, so that the code for forward dynamics exists once."""
        mj, nv = self.model.mj, self.model.mj.nv
        qpos, qvel = self._read()
        total, offset = Buffer(2 * nv), Buffer(nv)
        total.set(zeros(2 * nv))
        offset.set(zeros(nv))
        with flow.count(len(_RK4)) as stage:
            forward = Forward(self.model, *self._read(), ctrl, self._warm, variation)
            qacc = forward.qacc
            slope = np.append(self._position_rate(offset, forward.qvel), qacc)
            weight, of_slope, of_total = Lookup(
                np.array(_RK4) * (mj.opt.timestep, mj.opt.timestep, 1)
            )[stage]
            before = total.get()
            change = slope * of_slope + before * of_total
            total.set(before + slope * weight)
            offset.set(change[:nv])
            self._write([*self._displace(qpos, change[:nv]), *(qvel + change[nv:])])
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
