"""The terms of the reward, under the names of their weights. Costs are negative here."""

from collections.abc import Callable

import numpy as np

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.spatial import TINY
from canter.tasks.taskfile.moment import Moment, per_row

STANDING_SPEED = 0.5  # m/s at which standing earns half


def _goal(now: Moment, _: Vector) -> Scalar:
    """Apart from a run's, it is 1 at best. Doing nothing earns about 0, unless that is the goal."""
    goal = now.rig.file.goal
    if goal.kind == "run":
        return now.velocity[0]
    if goal.kind == "walk":
        return 1.0 - abs(now.velocity[0] / goal.speed - 1.0)
    if goal.kind == "stand":
        return 1.0 / (1.0 + ops.sum_of_squares(now.velocity) / STANDING_SPEED**2)
    return 1.0 - ops.sqrt(ops.sum_of_squares(now.to_goal) + TINY) / now.rig.first_distance


def _gait(now: Moment, _: Vector) -> Scalar:
    """Each foot is to rise and fall with one half of the clock, and stay down for the other."""
    feet, (sine, cosine) = now.rig.feet, now.clock
    heights = np.array([now.place_of(spot)[2] for spot in feet.spots])
    lags, levels = per_row(feet.lags, heights), per_row(feet.levels, heights)
    swings = ops.maximum(np.cos(lags) * sine - np.sin(lags) * cosine, 0.0)
    return -_mean_square((heights - levels) / now.rig.file.gait.lift - swings)


def _height(now: Moment, _: Vector) -> Scalar:
    return -abs(now.position[2] - now.rig.origin[2])


def _posture(now: Moment, _: Vector) -> Scalar:
    rig, positions = now.rig, now.joint_positions
    return -_mean_square(positions - per_row(rig.qpos[rig.qpos_places], positions))


def _effort(now: Moment, _: Vector) -> Scalar:
    return -_mean_square(now.data.qfrc_actuator[now.rig.qvel_places])


def _mean_square(rows: Vector) -> Scalar:
    return ops.sum_of_squares(rows) / max(len(rows), 1)


TERMS: dict[str, Callable[[Moment, Vector], Scalar]] = {
    "goal": _goal,
    "alive": lambda now, _: 1.0,
    "gait": _gait,
    "tilt": lambda now, _: now.uprightness - 1.0,
    "height": _height,
    "heading": lambda now, _: now.heading[1] - 1.0,
    "sideslip": lambda now, _: -now.velocity[1] * now.velocity[1],
    "bounce": lambda now, _: -now.velocity[2] * now.velocity[2],
    "wobble": lambda now, _: -ops.sum_of_squares(now.spin),
    "posture": _posture,
    "effort": _effort,
    "action_rate": lambda now, action: -_mean_square(action - now.last_action),
}
