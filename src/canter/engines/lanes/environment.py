"""A task and its physics, traced as one environment step for a group of lanes."""

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Buffer, Variable, Vector
from canter.physics.model import Model
from canter.physics.simulation import Simulation
from canter.physics.spatial import vector, zeros
from canter.tasks.task import Step, Task


class Environment:
    def __init__(self, task: Task, model: Model, inputs: int):
        self._task, self._simulation = task, Simulation(model, task.memory_size, task.variation)
        self._progress = Variable()
        self.state = self._simulation.state
        self.observation = Buffer(inputs)

    def step(self, action: Vector) -> Step:
        task, simulation = self._task, self._simulation
        data = simulation.step(vector(*task.control(simulation.memory, action)), task.frame_skip)
        if task.sees_fresh_data:
            data = simulation.evaluate()
        step = task.conclude(data, action, self._progress.get())
        self._progress.set(step.progress)
        self.observation.set(step.observation)
        simulation.memory = step.memory
        return step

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
