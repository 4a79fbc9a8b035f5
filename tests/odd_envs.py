"""Environments that misbehave on request. Workers import this module as `odd_envs:Id`."""

import ctypes
import os
import re
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
from filelock import FileLock
from gymnasium import spaces

FAULTY_STEP = 3


class Drift(gymnasium.Env):
    """A point that actions push, worth 1 a step. `fault` strikes at the third step.

    With `only_seed`, it spares other episodes. With `folder`, the process holds a lock there for
    as long as it lives, and leaves a note when the fault strikes and when it is closed.
    """

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = spaces.Box(-1.0, 1.0, (2,), np.float32)

    def __init__(self, fault=None, only_seed=None, folder=None):
        self.fault, self.only_seed, self.folder = fault, only_seed, folder
        if folder:
            self.lock = FileLock(Path(folder, f"{os.getpid()}.lock"))
            self.lock.acquire()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.doomed = self.only_seed in (None, seed)
        self.steps = 0
        self.position = self.np_random.normal(size=2)
        if self.doomed and self.fault == "nan_reset":
            self.position[0] = np.nan
        return self.position if self.fault == "old_reset" else (self.position, {})

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        self.position += action  # in place, as simulators that share a buffer do
        outcome = self.position, 1.0, False, False, {}
        if self.doomed and self.fault and self.steps == FAULTY_STEP:
            self.note("struck")
            return self.misbehave() or outcome
        return outcome

    def misbehave(self):
        match self.fault:
            case "raise":
                raise KeyError("the knee came off")
            case "sleep":
                time.sleep(600)
            case "hold_gil":
                re.match("(a+)+$", "a" * 100 + "b")
            case "exit":
                print("out of fuel")
                sys.exit(7)
            case "crash":
                ctypes.string_at(0)
            case "chatter":
                print("words " * 20_000)
                os.write(1, b"\xff\x80 from C\n")
                assert sys.stdin.read() == ""
            case "nan_reward":
                return self.position, np.nan, False, False, {}
            case "huge_reward":
                return self.position, 1e308, False, False, {}
            case "inf_observation":
                return np.array([0.0, np.inf]), 1.0, False, False, {}
            case "huge_observation":
                return np.array([0.0, 1e200]), 1.0, False, False, {}
            case "old_step":
                return self.position, 1.0, False, {}
            case "no_reward":
                return self.position, None, False, False, {}
            case "wrong_shape":
                return np.zeros(5), 1.0, False, False, {}
        return None

    def close(self):
        self.note("closed")

    def note(self, event):
        if self.folder:
            Path(self.folder, f"{os.getpid()}.{event}").touch()


class Mendable(Drift):
    """Pays for nearing the origin. Its fault strikes only once in a `folder`."""

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, -float(observation @ observation), *rest

    def reset(self, *, seed=None, options=None):
        if self.folder and any(Path(self.folder).glob("*.struck")):
            self.fault = None
        return super().reset(seed=seed)


class Slow(Drift):
    def step(self, action):
        time.sleep(0.02)
        return super().step(action)


class Wearing(Drift):
    """Its reset does not undo the wear of earlier episodes."""

    wear = 0.0

    def step(self, action):
        self.wear += 0.001
        observation, reward, *rest = super().step(action)
        return observation, reward - self.wear, *rest


class LateWearing(Wearing):
    """Wears too slowly for a short probe to see, and says so."""

    metadata = Drift.metadata | {"carries_state": True}

    def step(self, action):
        observation, *_ = super().step(action)
        return observation, float(self.wear < 0.5), False, False, {}


class GlobalNoise(Drift):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, np.random.normal(), *rest  # noqa: NPY002


class Unseedable(Drift):
    def reset(self):
        return np.zeros(2)


class Pixels(Drift):
    observation_space = spaces.Box(0, 255, (96, 96, 3), np.uint8)


class Console(gymnasium.Env):
    """Nested spaces on both sides."""

    observation_space = spaces.Dict(
        dial=spaces.Box(-1, 1, (2, 2)), mode=spaces.Discrete(3, start=5)
    )
    action_space = spaces.Dict(
        buttons=spaces.MultiDiscrete([2, 3], start=[-1, 4]), lever=spaces.Box(0.25, 0.5, (1,))
    )

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = action["buttons"].sum() + action["lever"][0]
        return self.observation_space.sample(), reward, False, False, {}


class NotAnEnv:
    pass


class Echo:
    """Stands in for a worker's player."""

    spaces = "ready"

    def __init__(self, spec, on_step):
        self.name = spec.name

    def play(self, request):
        return f"{self.name} {request}"

    def close(self):
        pass


def needs_a_package():
    import a_package_that_is_missing  # noqa: F401


for creator in (Drift, Slow, Wearing, LateWearing, GlobalNoise, Unseedable, Pixels, Console):
    gymnasium.register(f"Odd/{creator.__name__}-v0", creator, max_episode_steps=10)
gymnasium.register("Odd/Mendable-v0", Mendable, max_episode_steps=10)
gymnasium.register("Odd/Endless-v0", Drift)
gymnasium.register("Odd/NotAnEnv-v0", NotAnEnv)
gymnasium.register("Odd/NeedsAPackage-v0", needs_a_package)
