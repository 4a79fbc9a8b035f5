"""Play batches on stock MuJoCo's own threads, with the task's code running on NumPy arrays."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, cast

import mujoco
import numpy as np
from mujoco.batch import Batch as Simulations
from mujoco.batch import SimulationError
from numpy.typing import NDArray

from canter.engines.base import Batch, Episodes
from canter.errors import UnsupportedError
from canter.jit.graph import Scalar
from canter.physics.data import Data
from canter.physics.variation import Variation
from canter.spaces import Box, Spaces
from canter.tasks import readings
from canter.tasks.catalog import open_task
from canter.tasks.env import starting_states
from canter.tasks.stock import TaskSpec

MOST_AT_ONCE = 1024  # episodes
_UNSTABLE = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADQACC) + 1)

Array = NDArray[Any]


class MujocoEngine:
    """Raises UnsupportedError for a task that is not written as functions of MuJoCo's arrays."""

    name = "mujoco"

    def __init__(self, spec: TaskSpec, workers: int) -> None:
        opened = open_task(spec, self.name)
        self._task, self.spaces = opened.task, opened.spaces
        sleeps = self._task.model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_SLEEP
        if sleeps or self._task.model.nplugin:
            raise UnsupportedError("The mujoco engine does not take plugins or sleeping bodies.")
        self._simulations = Simulations(self._task.model, MOST_AT_ONCE, workers)
        self._fields: dict[str, Array] = {}
        self._rehearse()

    @np.errstate(all="ignore")  # overflow is reported as divergence
    def play(self, batch: Batch) -> Episodes:
        count, policies = len(batch.seeds), batch.policies
        mean, scale = batch.normalizers(np.float64)
        parts = []
        for first in range(0, max(count, 1), MOST_AT_ONCE):
            rows = np.arange(first, min(first + MOST_AT_ONCE, count))
            players = _Players(batch, self.spaces, policies[rows], mean[rows], scale[rows])
            parts.append((rows, self._play(players, batch.seeds[rows], batch)))
        return Episodes.gather(count, parts)

    def close(self) -> None:
        """MuJoCo's threads end with the last reference to its batch."""

    def _play(self, players: "_Players", seeds: NDArray[np.uint64], batch: Batch) -> Episodes:
        task, live = self._task, np.arange(len(seeds), dtype=np.int32)
        data, length = self._begin(live, seeds, batch.variation), batch.episode_length
        progress, memory = task.progress(data), data.memory
        observation = _stack(task.observe(data), len(live))
        for age in range(1, length + 1):
            if not live.size:
                break
            action = players.act(observation, age)
            failed = self._step(live, task.control(memory, action))
            step = task.conclude(self._read(live, memory), action, progress)
            diverged = failed | step.diverged
            players.earn(step.reward, diverged)
            progress, memory = np.broadcast_to(step.progress, live.shape), step.memory
            observation = _stack(step.observation, len(live))
            if (ended := diverged | step.terminated | (age == length)).any():
                players.retire(live, ended, diverged, age)
                live, progress, memory = live[~ended], progress[~ended], memory[:, ~ended]
                observation = observation[:, ~ended]
        return players.results

    def _begin(self, live: Array, seeds: NDArray[np.uint64], variation: Variation) -> Data:
        task, simulations, model = self._task, self._simulations, self._task.model
        states = np.split(starting_states(task, seeds), [model.nq, model.nq + model.nv], axis=1)
        memory = np.ascontiguousarray(states[2].T)
        for name, values in (task.variation(memory) * variation).fields(model).items():
            # An expanded field is copied for every call, so leave the others shared.
            if (values != getattr(model, name)).any() or simulations.expanded(name) is not None:
                simulations.expand(name)[live] = values
        simulations.reset(live, stage=mujoco.mjtStage.mjSTAGE_NONE)
        simulations.qpos[live], simulations.qvel[live] = states[:2]
        with suppress(SimulationError):  # the first step meets the same fault
            if task.settling_steps:
                simulations.step(live, task.settling_steps)
            simulations.forward(live)
        return self._read(live, memory)

    def _step(self, live: Array, ctrl: Array) -> NDArray[np.bool_]:
        """Says where MuJoCo raised an error, or found the state unstable and silently reset it."""
        simulations, stages = self._simulations, mujoco.mjtStage
        simulations.ctrl[live] = np.transpose(ctrl)
        stage = stages.mjSTAGE_ACC if self._task.sees_fresh_data else stages.mjSTAGE_NONE
        with suppress(SimulationError):
            simulations.step(live, self._task.frame_skip, stage)
        unstable = simulations.warning[live, _UNSTABLE, 1].any(axis=1)
        return np.asarray(unstable | (simulations.status[live] != 0))

    def _read(self, live: Array, memory: Array) -> Data:
        def fetch(name: str) -> Array:
            if name not in self._fields:
                if name in readings.ON_DEMAND:
                    raise UnsupportedError(f"The mujoco engine cannot give a task data.{name}.")
                self._fields[name] = np.moveaxis(self._simulations.bind(name), 0, -1)
            field = self._fields[name]
            # A copy, as the next step overwrites the field.
            return field[..., live]

        return readings.readings(fetch, memory)

    def _rehearse(self) -> None:
        """MuJoCo copies out only the fields that were asked for before, so ask for them now."""
        weights = np.zeros(self.spaces.inputs * self.spaces.outputs)
        unit = np.ones(self.spaces.inputs)
        try:
            self.play(Batch(weights, unit, unit, np.arange(2, dtype=np.uint64), 1))
        except UnsupportedError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise UnsupportedError(
                f"The task's code does not run on arrays of episodes: {error}"
            ) from error


class _Players:
    """The policies of the episodes that are still going, and what each has met so far."""

    def __init__(self, batch: Batch, spaces: Spaces, weights: Array, mean: Array, scale: Array):
        count, actions = len(weights), cast(Box, spaces.actions)
        self._batch, self._dtype = batch, actions.dtype
        self._bounds = [actions.decode(np.full(actions.size, end)) for end in (-np.inf, np.inf)]
        # Every array has a row for each episode.
        places = batch.network.parts(spaces, np.arange(weights.shape[1]))
        self._live = {
            name: weights[:, place].astype(float, order="C") for name, place in places.items()
        }
        self._live |= {"mean": mean, "scale": scale, "returns": np.zeros((count, 2))}
        self._live |= {"seen": np.zeros(mean.shape), "m2": np.zeros(mean.shape)}
        self.results = Episodes(
            np.zeros(count),
            np.zeros(count),
            np.zeros(count, np.int64),
            np.zeros(count, bool),
            np.zeros(mean.shape),
            np.zeros(mean.shape),
        )

    def act(self, observation: Array, age: int) -> Array:
        """From (inputs, episodes) to (outputs, episodes)."""
        live, inputs = self._live, np.ascontiguousarray(observation.T)
        surprise = inputs - live["seen"]  # Welford's update
        live["seen"] += surprise / age
        live["m2"] += surprise * (inputs - live["seen"])
        values = (inputs - live["mean"]) * live["scale"]
        for index in range(2 if self._batch.network.hidden else 1):
            values = np.matvec(live[f"weights_{index}"], np.maximum(values, 0) if index else values)
            values += live.get(f"bias_{index}", 0.0)
        action = np.fmin(np.fmax(values, self._bounds[0]), self._bounds[1]).astype(self._dtype)
        return np.ascontiguousarray(action.T, np.float64)

    def earn(self, reward: Scalar, diverged: Array) -> None:
        shaped = np.clip(reward - self._batch.alive_shift, *self._batch.reward_bounds)
        self._live["returns"][:, 0] += np.where(diverged, 0.0, reward)
        self._live["returns"][:, 1] += np.where(diverged, 0.0, shaped)

    def retire(self, episodes: Array, ended: Array, diverged: Array, length: int) -> None:
        results, live, rows = self.results, self._live, episodes[ended]
        results.returns[rows], results.search_returns[rows] = live["returns"][ended].T
        results.lengths[rows], results.diverged[rows] = length, diverged[ended]
        results.observation_mean[rows] = np.nan_to_num(live["seen"][ended], posinf=0, neginf=0)
        results.observation_m2[rows] = np.nan_to_num(live["m2"][ended], posinf=0)
        self._live = {name: array[~ended] for name, array in live.items()}


def _stack(rows: Iterable[Scalar], count: int) -> Array:
    """(rows, episodes), from rows of which some may be constants."""
    rows = list(rows)
    stacked = np.empty((len(rows), count))
    for index, row in enumerate(rows):
        stacked[index] = row
    return stacked
