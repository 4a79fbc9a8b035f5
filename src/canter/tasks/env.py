"""Any task, as a Gymnasium environment on stock MuJoCo."""

import copy
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from canter.errors import InputError
from canter.physics.data import Data
from canter.physics.variation import NOMINAL
from canter.tasks import readings
from canter.tasks.task import Task

Array = NDArray[Any]


class TaskEnv(gymnasium.Env[Array, Array]):
    """`model` is its own copy of the task's, and has the present episode's variation."""

    def __init__(self, task: Task) -> None:
        self.task, self.frame_skip, self.dt = task, task.frame_skip, task.period
        self.metadata = {"render_modes": [], "render_fps": round(1 / self.dt)}
        self.model = copy.copy(task.model)
        self.data = mujoco.MjData(self.model)
        self.memory, self._progress = np.zeros(task.memory_size), 0.0
        self.variation = NOMINAL  # on top of the task's own, from the next reset
        low, high = task.action_bounds.T.astype(np.float32)
        self.action_space = Box(low, high)
        self.observation_space = Box(-np.inf, np.inf, self._begin(0).shape, np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """A seed gives the same episode here as on the other engines."""
        super().reset(seed=seed)
        return self._begin(int(self.np_random.integers(1 << 63)) if seed is None else seed), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        task, action = self.task, np.asarray(action, np.float64)
        if action.shape != self.action_space.shape:
            raise InputError(
                f"An action has the shape {self.action_space.shape}, not {action.shape}."
            )
        self.data.ctrl = task.control(self.memory, action)
        mujoco.mj_step(self.model, self.data, task.frame_skip)
        if task.sees_fresh_data:
            mujoco.mj_forward(self.model, self.data)
        step = task.conclude(self._read(stepped=True), action, self._progress)
        self._progress, self.memory[:] = float(step.progress), step.memory
        observation = np.array(step.observation, np.float64)
        reward = np.nan if step.diverged else float(step.reward)
        return observation, reward, bool(step.terminated or step.diverged), False, {}

    def _begin(self, seed: int) -> Array:
        task, model, data = self.task, self.model, self.data
        (state,) = starting_states(task, np.array([seed % (1 << 64)], np.uint64))
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel, self.memory[:] = np.split(state, [model.nq, model.nq + model.nv])
        (task.variation(self.memory) * self.variation).apply(task.model, model)
        if task.settling_steps:
            mujoco.mj_step(model, data, task.settling_steps)
        mujoco.mj_forward(model, data)
        now = self._read(stepped=False)
        self._progress = float(task.progress(now))
        return np.array(list(task.observe(now)), np.float64)

    def _read(self, stepped: bool) -> Data:
        return readings.of_one(self.model, self.data, self.memory, stepped)


def starting_states(task: Task, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
    states = np.asarray(task.reset(seeds), np.float64)
    shape = len(seeds), task.model.nq + task.model.nv + task.memory_size
    if states.shape != shape:
        raise InputError(
            f"reset() must give (episodes, nq + nv + memory_size) = {shape}, not {states.shape}."
        )
    return states


def register_task(
    name: str,
    task: Callable[..., Task],
    *,
    model: str | os.PathLike[str],
    frame_skip: int,
    episode_length: int = 1000,
) -> None:
    """Make a subclass of `Task`, on an MJCF model, the Gymnasium environment with this id.

    The subclass's own fields become the environment's keyword arguments.
    """
    for key, count in {"frame_skip": frame_skip, "episode_length": episode_length}.items():
        if not isinstance(count, int) or count < 1:
            raise InputError(f"{key}={count!r} must be a whole number above zero.")
    entry = partial(_written_env, task, Path(model).expanduser().absolute(), frame_skip)
    gymnasium.register(name, entry, max_episode_steps=episode_length)


def is_written(entry_point: object) -> bool:
    """Whether `register_task` made this entry point."""
    return isinstance(entry_point, partial) and entry_point.func is _written_env


def _written_env(task: Callable[..., Task], path: Path, frame_skip: int, **fields: Any) -> TaskEnv:
    model = mujoco.MjModel.from_xml_path(str(path))
    return TaskEnv(task(model=model, frame_skip=frame_skip, **fields))
