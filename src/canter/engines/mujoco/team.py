"""Simulations that step together. An episode that has ended keeps its column, and is ignored."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError
from numpy.typing import NDArray

from canter.engines.mujoco.players import Players
from canter.errors import UnsupportedError
from canter.jit.graph import Scalar
from canter.physics.data import Data
from canter.tasks import readings
from canter.tasks.env import starting_states
from canter.tasks.task import Task

Array = NDArray[Any]


class Team:
    def __init__(self, task: Task, size: int, threads: int) -> None:
        self._task, self._batch = task, Batch(task.model, size, threads)
        self._ctrl, self._fields = self._batch.bind("ctrl"), dict[str, Array]()

    @np.errstate(all="ignore")  # overflow is reported as divergence
    def play(self, players: Players) -> None:
        task, count = self._task, len(players.seeds)
        live = np.arange(count, dtype=np.int32)
        data = self._begin(live, players)
        progress, memory, observation = task.progress(data), data.memory, task.observe(data)
        while live.size:
            progress, memory = np.copy(progress), np.copy(memory)  # may be views of MuJoCo's arrays
            action = players.act(_stack(observation, count))
            failed = self._step(live, np.asarray(task.control(memory, action)))
            step = task.conclude(self._read(memory), action, progress)
            live = players.record(step.reward, step.terminated, failed | step.diverged)
            progress, memory, observation = step.progress, step.memory, step.observation

    def _begin(self, live: Array, players: Players) -> Data:
        task, batch, model = self._task, self._batch, self._task.model
        states = starting_states(task, players.seeds)
        qpos, qvel, memory = np.split(states, [model.nq, model.nq + model.nv], axis=1)
        memory = np.ascontiguousarray(memory.T)
        for name, values in (task.variation(memory) * players.variation).fields(model).items():
            # An expanded field is copied for every call, so leave the others shared.
            if (values != getattr(model, name)).any() or batch.expanded(name) is not None:
                batch.expand(name)[live] = values
        batch.reset(live, stage=mujoco.mjtStage.mjSTAGE_NONE)
        batch.qpos[live], batch.qvel[live] = qpos, qvel
        with suppress(SimulationError):  # the first step meets the same fault
            if task.settling_steps:
                batch.step(live, task.settling_steps)
            batch.forward(live)
        return self._read(memory)

    def _step(self, live: Array, ctrl: Array) -> NDArray[np.bool_]:
        """Says where MuJoCo raised an error, or found the state unstable and silently reset it."""
        batch, count, stages = self._batch, ctrl.shape[1], mujoco.mjtStage
        self._ctrl[:count] = ctrl.T
        stage = stages.mjSTAGE_ACC if self._task.sees_fresh_data else stages.mjSTAGE_NONE
        with suppress(SimulationError):
            batch.step(live, self._task.frame_skip, stage)
        unstable = batch.warning[:count, readings.INSTABILITIES, 1].any(axis=1)
        return np.asarray(unstable | (batch.status[:count] != 0))

    def _read(self, memory: Array) -> Data:
        def fetch(name: str) -> Array:
            if name in readings.ON_DEMAND:
                raise UnsupportedError(f"The mujoco engine cannot give a task data.{name}.")
            if name not in self._fields:
                self._fields[name] = np.moveaxis(self._batch.bind(name), 0, -1)
            return self._fields[name][..., : memory.shape[1]]

        return readings.readings(fetch, memory)


def _stack(rows: Iterable[Scalar], count: int) -> Array:
    """(rows, episodes), from rows of which some may be constants."""
    if isinstance(rows, np.ndarray):
        return rows
    rows = list(rows)
    stacked = np.empty((len(rows), count))
    for index, row in enumerate(rows):
        stacked[index] = row
    return stacked
