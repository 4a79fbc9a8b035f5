"""A task and its physics, traced as one environment step for a group of lanes."""

import math
from dataclasses import dataclass

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Buffer, Variable, Vector
from canter.physics.model import Model
from canter.physics.simulation import Simulation
from canter.physics.spatial import zeros
from canter.tasks.task import Task

# MuJoCo gives up at an acceleration of 1e10, which one step turns into a velocity of about this.
UNSTABLE = 1e8


@dataclass(frozen=True)
class Outcome:
    reward: Scalar  # zero if the step diverged
    terminated: Scalar
    diverged: Scalar


class Environment:
    def __init__(self, task: Task, model: Model, inputs: int):
        self._task, self._simulation = task, Simulation(model)
        self._progress = Variable()
        self.state = self._simulation.state
        self.observation = Buffer(inputs)

    def step(self, action: Vector) -> Outcome:
        task = self._task
        data = self._simulation.step(action, task.frame_skip)
        if task.sees_fresh_data:
            data = self._simulation.evaluate()
        progress = task.progress(data)
        speed = (progress - self._progress.get()) / (task.frame_skip * task.model.opt.timestep)
        self._progress.set(progress)
        observation, reward = list(task.observe(data)), task.reward(data, action, speed)
        self.observation.set(observation)

        stable = ops.sum_of_squares([*data.qpos, *data.qvel]) < UNSTABLE**2
        sound = stable & (abs(sum(observation, reward)) < math.inf)
        return Outcome(ops.where(sound, reward, 0.0), task.terminated(data), ~sound)

    def settle(self) -> None:
        """Leave `state` to itself for the task's settling steps, and keep no memory of them."""
        self._simulation.step(zeros(self._task.model.nu), self._task.settling_steps)
        self._simulation.restart(True)

    def restart(self, lanes: Scalar) -> None:
        """Begin an episode in these lanes, from what has been put in `state`."""
        data = self._simulation.restart(lanes)
        self._progress.set(ops.where(lanes, self._task.progress(data), self._progress.get()))
        for index, value in enumerate(self._task.observe(data)):
            self.observation.put(index, value, lanes)
