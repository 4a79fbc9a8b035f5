"""Environments that draw themselves, well or badly. Name them as `video.screens:Id`."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np


class Fader(gymnasium.Env):
    """Ten steps a second, each ten grey levels brighter than the last and worth one point."""

    observation_space = action_space = gymnasium.spaces.Box(-1.0, 1.0, (1,))

    def __init__(self, render_mode=None, fault=None, pids=None):
        self.metadata = {
            "render_modes": [] if fault == "blind" else ["rgb_array"],
            "render_fps": 10,
        }
        self.render_mode, self.fault, self.pids = render_mode, fault, pids

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.full(1, np.nan if self.fault == "nan" else 0, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(1, np.float32), 1.0, False, False, {}

    def render(self):
        if self.pids:
            Path(self.pids, str(os.getpid())).touch()
        match self.fault if self.steps > 2 else None:
            case "raises":
                raise OSError("no frame buffer")
            case "crashes":
                os.abort()
            case "hangs":
                time.sleep(600)
            case "blank":
                return None
        return np.full((31, 55, 3), 10 * self.steps, np.uint8)


gymnasium.register("Fader-v0", Fader)
