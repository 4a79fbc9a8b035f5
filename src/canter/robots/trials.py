"""Short episodes on stock MuJoCo that show whether a robot is fit to train."""

import math
from dataclasses import dataclass

import numpy as np

from canter.tasks.env import TaskEnv
from canter.tasks.readings import INSTABILITIES
from canter.tasks.taskfile.task import Robot

SECONDS = 3.0
MOST_STEPS = 500
SHAKEN_EPISODES = 5
# A robot that is left alone has fallen if it sinks or tilts this far, whatever ends its episodes.
LOWEST_SHARE, STEEPEST_TILT = 0.5, math.pi / 4


@dataclass(frozen=True)
class Rest:
    """After some seconds of zero action, or when the episode ended."""

    stands: bool
    seconds: float
    height: float  # of the base
    tilt: float  # radians


@dataclass(frozen=True)
class Shaking:
    """Episodes of random actions, played on after any fall."""

    is_stable: bool
    episodes: int
    diverged: int
    top_speed: float  # of any joint, in rad/s or m/s


@np.errstate(all="ignore")
def at_rest(robot: Robot) -> Rest:
    env, rig = TaskEnv(robot), robot.rig
    ended, seconds = False, 0.0
    for _ in range(_steps(robot)):
        ended = env.step(np.zeros(rig.outputs))[2] or _has_blown_up(env)
        seconds += robot.period
        if ended:
            break
    height = float(np.nan_to_num(env.data.xpos[rig.base, 2]))
    tilt = math.acos(np.nan_to_num(env.data.xmat[rig.base, 6:] @ rig.up).clip(-1, 1))
    has_sunk = rig.origin[2] > 0 and height < LOWEST_SHARE * rig.origin[2]
    return Rest(not (ended or has_sunk or tilt > STEEPEST_TILT), round(seconds, 9), height, tilt)


@np.errstate(all="ignore")
def shaken(robot: Robot) -> Shaking:
    env, random = TaskEnv(robot), np.random.default_rng(0)
    diverged, top_speed = 0, 0.0
    for seed in range(SHAKEN_EPISODES):
        env.reset(seed=seed)
        for _ in range(_steps(robot)):
            reward = env.step(random.uniform(-1, 1, robot.rig.outputs))[1]
            if math.isnan(reward) or _has_blown_up(env):
                diverged += 1
                break
            top_speed = max(top_speed, abs(env.data.qvel[robot.rig.qvel_places]).max(initial=0))
    return Shaking(not diverged, SHAKEN_EPISODES, diverged, float(top_speed))


def _steps(robot: Robot) -> int:
    return min(math.ceil(SECONDS / robot.period - 1e-9), MOST_STEPS)


def _has_blown_up(env: TaskEnv) -> bool:
    return bool(env.data.warning.number[INSTABILITIES].any())
