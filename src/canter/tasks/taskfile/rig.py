"""A task file fitted to its model: every name looked up, and every constant worked out."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from canter.errors import InputError
from canter.tasks.taskfile import anatomy, motors
from canter.tasks.taskfile.schema import TaskFile

MOST_SUBSTEPS = 200
_NEAREST_GOAL = 0.01  # metres; the distance at the start is divided by

Spot = tuple[str, int]  # the array of MjData, and its row, that hold a body's or a site's position


class Feet(NamedTuple):
    spots: list[Spot]
    lags: NDArray[np.float64]  # in radians of the clock
    levels: NDArray[np.float64]  # their heights when the robot rests on the floor in its start pose


class Rig:
    """Takes over the model, whose actuators and time step it changes."""

    def __init__(self, file: TaskFile, model: Any) -> None:
        if not model.njnt:
            raise InputError("the model has no joints, so there is nothing to control.")
        self.file, self.model = file, model
        self.frame_skip = _fit_timestep(model, file.control.period)
        self.base = self._find_base()
        self.root = int(model.body_rootid[self.base])
        self.joints = anatomy.own_joints(model, self.base)
        self.qpos_places = model.jnt_qposadr[self.joints]
        self.qvel_places = model.jnt_dofadr[self.joints]
        self.qpos = self._start_pose()
        self.motors = motors.fit(model, file.control, self.qpos)
        self._check_strength()

        start = anatomy.posed(model, self.qpos)
        self.origin = start.xpos[self.base].copy()
        # The world's x and z as the base sees them at the start, whichever way it was modelled.
        self.forward, _, self.up = start.xmat[self.base].reshape(3, 3).round(12)
        self.tip = (
            self._spot(file.goal.body, "goal.body") if file.goal.body else ("xpos", self.base)
        )
        self.feet = self._find_feet(start)
        self.first_distance = self._first_distance(start)

    @property
    def outputs(self) -> int:
        return int(self.model.nu)

    def _find_base(self) -> int:
        if self.file.base is None:
            return anatomy.default_base(self.model)
        bodies = anatomy.names(self.model, "body")[1:]
        return 1 + anatomy.index_of(self.file.base, bodies, "base", "body")

    def _start_pose(self) -> NDArray[np.float64]:
        model, start = self.model, self.file.start
        qpos, known = model.qpos0.copy(), anatomy.names(model, "joint")
        for name, value in start.pose.items():
            joint = anatomy.index_of(name, known, "start.pose", "joint")
            low, high = model.jnt_range[joint]
            if model.jnt_type[joint] < anatomy.SLIDE:
                raise InputError(f"start.pose: {name!r} is not a hinge or a slide. Leave it out.")
            if model.jnt_limited[joint] and not low - 1e-3 <= value <= high + 1e-3:
                raise InputError(
                    f"start.pose: {name!r} = {value:g} is outside its limits of {low:.4g} to "
                    f"{high:.4g}. Angles are in radians."
                )
            qpos[model.jnt_qposadr[joint]] = value
        if (lift := anatomy.coordinate_along(model, self.base, axis=2)) is None:
            if start.height is not None:
                raise InputError("start.height: no joint can lift the base. Leave it out.")
        elif start.height is None:
            qpos[lift] -= anatomy.clearance(model, qpos, self.base)
        else:
            qpos[lift] += start.height - anatomy.posed(model, qpos).xpos[self.base, 2]
        return np.asarray(qpos)

    def _spot(self, name: str, key: str) -> Spot:
        model = self.model
        known = anatomy.names(model, "body") + anatomy.names(model, "site")
        index = anatomy.index_of(name, known, key, "body or site")
        return ("xpos", index) if index < model.nbody else ("site_xpos", index - model.nbody)

    def _find_feet(self, start: Any) -> Feet:
        lags, gap = self.file.gait.feet, anatomy.clearance(self.model, self.qpos, self.base)
        spots = [self._spot(name, "gait.feet") for name in lags]
        levels = [getattr(start, array)[row, 2] - gap for array, row in spots]
        return Feet(spots, math.tau * np.array(list(lags.values())), np.array(levels))

    def _first_distance(self, start: Any) -> float:
        goal, (array, row) = self.file.goal, self.tip
        if goal.kind != "stand" and not anatomy.root_joints(self.model, self._mover()):
            raise InputError(
                f"goal.kind = {goal.kind!r}, but the body that is to move is fixed to the world. "
                'Free the base, or use kind = "reach" with a body that moves.'
            )
        if goal.kind in ("walk", "run") and not anatomy.can_advance(self.model, self.base):
            raise InputError(
                f"goal.kind = {goal.kind!r}, but no joint lets the base travel along x. "
                'Free the base, or use kind = "reach".'
            )
        point = goal.point or ()
        distance = math.dist(point, getattr(start, array)[row, : len(point)])
        return max(distance, goal.spread, _NEAREST_GOAL)

    def _mover(self) -> int:
        array, row = self.tip if self.file.goal.kind == "reach" else ("xpos", self.base)
        return row if array == "xpos" else int(self.model.site_bodyid[row])

    def _check_strength(self) -> None:
        linear = (motors.is_linear(self.model, index) for index in range(self.model.nactuator))
        if self.file.randomize.strength != (1, 1) and not all(linear):
            raise InputError(
                "randomize.strength cannot scale muscles and other special actuators. Leave it out."
            )


def _fit_timestep(model: Any, period: float) -> int:
    """Shorten the time step, if need be, so that a whole number of them makes a period."""
    if not period / MOST_SUBSTEPS <= model.opt.timestep < math.inf:
        raise InputError(
            f"control.period = {period:g} is over {MOST_SUBSTEPS} of the model's time steps of "
            f"{model.opt.timestep:g} s. Shorten the period, or lengthen the time step."
        )
    substeps = max(math.ceil(period / model.opt.timestep - 1e-6), 1)
    model.opt.timestep = period / substeps
    return substeps
