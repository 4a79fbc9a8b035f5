"""The terms of the reward, under the names of their weights. Costs are negative here."""

import math
from collections.abc import Callable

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
    (sine, cosine), lift, misses = now.clock, now.rig.file.gait.lift, []
    for spot, lag, level in now.rig.feet:
        wave = sine * math.cos(math.tau * lag) - cosine * math.sin(math.tau * lag)
        misses.append((now.place_of(spot)[2] - level) / lift - ops.maximum(wave, 0.0))
    return -ops.sum_of_squares(misses) / len(misses)


def _height(now: Moment, _: Vector) -> Scalar:
    return -abs(now.position[2] - now.rig.origin[2])


def _posture(now: Moment, _: Vector) -> Scalar:
    rig, positions = now.rig, now.joint_positions
    return -_mean_square(positions - per_row(rig.qpos[rig.qpos_places], positions))


def _effort(now: Moment, _: Vector) -> Scalar:
    return -_mean_square(now.data.qfrc_actuator[now.rig.qvel_places])


def _mean_square(rows: Vector) -> Scalar:
    # Python's sum adds in order. NumPy's would round differently for a batch of one episode.
    return sum(rows * rows, 0.0) / max(len(rows), 1)


TERMS: dict[str, Callable[[Moment, Vector], Scalar]] = {
    "goal": _goal,
    "alive": lambda now, _: 1.0,
    "gait": _gait,
    "tilt": lambda now, _: now.uprightness - 1.0,
    "height": _height,
    "heading": lambda now, _: now.heading[1] - 1.0,
    "sideslip": lambda now, _: -ops.sum_of_squares(now.velocity[1:2]),
    "bounce": lambda now, _: -ops.sum_of_squares(now.velocity[2:]),
    "wobble": lambda now, _: -ops.sum_of_squares(now.spin),
    "posture": _posture,
    "effort": _effort,
    "action_rate": lambda now, action: -_mean_square(action - now.last_action),
}
