"""The task that a task file describes."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from canter.errors import InputError
from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.data import Data
from canter.physics.variation import Variation
from canter.tasks import draws
from canter.tasks.task import Task
from canter.tasks.taskfile import anatomy, noise, senses
from canter.tasks.taskfile.bundle import Bundle
from canter.tasks.taskfile.memory import FACTORS, Layout
from canter.tasks.taskfile.moment import Moment, per_row
from canter.tasks.taskfile.rewards import TERMS
from canter.tasks.taskfile.rig import Rig
from canter.tasks.taskfile.schema import TaskFile


@dataclass(frozen=True, kw_only=True)
class Robot(Task):
    file: TaskFile
    rig: Rig = field(repr=False)

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        model = bundle.model.compile()
        try:
            return cls.on(Rig(bundle.file, model))
        except InputError as error:
            raise InputError(f"{bundle.name}: {error}") from None

    @classmethod
    def on(cls, rig: Rig) -> Self:
        if not senses.inputs(rig):
            raise InputError("observation.senses give nothing for this robot. Add another.")
        return cls(model=rig.model, frame_skip=rig.frame_skip, file=rig.file, rig=rig)

    @property
    def memory_size(self) -> int:
        return self._layout.size

    @property
    def action_bounds(self) -> NDArray[np.float64]:
        return np.tile((-1.0, 1.0), (self.rig.outputs, 1))

    @property
    def names(self) -> tuple[list[str], list[str]]:
        inputs = [each.name for each in senses.inputs(self.rig)]
        return inputs, anatomy.names(self.model, "actuator")

    def reset(self, seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        rig, start, model = self.rig, self.file.start, self.model
        edges = np.cumsum([len(rig.joints), model.nv, self.memory_size])
        positions, velocities, others, _ = np.split(draws.uniform(seeds, edges[-1]), edges, axis=1)
        limited = model.jnt_limited[rig.joints, None]
        low, high = np.where(limited, model.jnt_range[rig.joints], (-math.inf, math.inf)).T
        qpos = np.tile(rig.qpos, (len(seeds), 1))
        moved = rig.qpos[rig.qpos_places] + start.position_noise * positions
        qpos[:, rig.qpos_places] = moved.clip(low, high)
        memory = self._layout.first((others + 1) / 2)
        return np.hstack([qpos, start.velocity_noise * velocities, memory])

    def variation(self, memory: Vector) -> Variation:
        """A factor that is the same in every episode stays a constant."""
        spans = {name: getattr(self.file.randomize, name) for name in FACTORS}
        return Variation(
            **{
                name: low if low == high else memory[self._layout[name].start]
                for name, (low, high) in spans.items()
            }
        )

    def control(self, memory: Vector, action: Vector) -> Vector:
        action, motors = _bounded(action), self.rig.motors
        if self.file.randomize.action_delay[1]:
            action = self._delayed(memory, action)
        return np.asarray(per_row(motors.offset, action) + per_row(motors.scale, action) * action)

    def remember(self, data: Data, action: Vector) -> Vector:
        memory, layout = data.memory, self._layout
        return np.concatenate(
            [
                memory[: layout["steps"].start],
                memory[layout["steps"]] + 1.0,
                _bounded(action),
                memory[layout["actions"]][: -len(action)],
                noise.advanced(memory[layout["noise"]]),
            ]
        )

    def observe(self, data: Data) -> Vector:
        now = Moment(self.rig, self._layout, data)
        readings = np.concatenate([senses.READINGS[name](now) for name in senses.sensed(self.rig)])
        places, amounts = self._noise
        if places.size:
            readings[places] += per_row(amounts, readings) * noise.drawn(now.recall("noise"))
        return readings

    def reward(self, data: Data, action: Vector, speed: Scalar) -> Scalar:
        now, action = Moment(self.rig, self._layout, data), _bounded(action)
        weights = vars(self.file.reward).items()
        return sum((weight * TERMS[name](now, action) for name, weight in weights if weight), 0.0)

    def terminated(self, data: Data) -> Scalar:
        now, rules, ended = Moment(self.rig, self._layout, data), self.file.episode, False
        if rules.min_height is not None:
            ended |= now.position[2] < rules.min_height
        if rules.max_tilt is not None:
            ended |= now.uprightness < math.cos(rules.max_tilt)
        return ended

    def _delayed(self, memory: Vector, action: Vector) -> Vector:
        """A delay that is not a whole number of steps blends the two actions around it."""
        layout = self._layout
        delay, past = memory[layout["delay"].start], memory[layout["actions"]]
        ages = enumerate([action, *past.reshape(layout.past_actions, *action.shape)])
        return np.asarray(
            sum(each * ops.maximum(1.0 - abs(delay - age), 0.0) for age, each in ages)
        )

    @cached_property
    def _noise(self) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The places of the noisy inputs, and how far each may be off."""
        by_sense = {str(sense): x for sense, x in self.file.randomize.sensor_noise.items()}
        amounts = np.array([by_sense.get(each.sense, 0.0) for each in senses.inputs(self.rig)])
        return np.flatnonzero(amounts), amounts[amounts > 0]

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.file, self.rig.outputs, len(self._noise[0]))


def _bounded(action: Vector) -> Vector:
    return np.asarray(ops.clip(action, -1.0, 1.0))
