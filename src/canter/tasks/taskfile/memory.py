"""What an episode of a task file carries along: its draws, its last actions and its time."""

import math
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from canter.tasks.taskfile import noise
from canter.tasks.taskfile.schema import TaskFile

FACTORS = ("mass", "friction", "strength")


class Layout(dict[str, slice]):
    """The place of each part. The parts that change with each step come last."""

    def __init__(self, file: TaskFile, outputs: int, noisy_inputs: int) -> None:
        self._file = file
        self._delay = np.divide(file.randomize.action_delay, file.control.period)  # in steps
        self.past_actions = max(math.ceil(self._delay[1] - 1e-9), 1)
        sizes = {
            **dict.fromkeys((*FACTORS, "delay"), 1),
            "point": len(file.goal.point or ()),
            "steps": 1,
            "actions": self.past_actions * outputs,  # the latest first
            "noise": noise.STATE_SIZE * noisy_inputs,
        }
        edges = pairwise(accumulate(sizes.values(), initial=0))
        super().__init__(zip(sizes, (slice(*ends) for ends in edges), strict=True))
        self.size = sum(sizes.values())

    def first(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """(episodes, size) memories to start with, from as many numbers in [0, 1)."""
        goal, memory = self._file.goal, np.zeros_like(shares)
        spans = {name: getattr(self._file.randomize, name) for name in FACTORS}
        spans["delay"] = self._delay
        spans["point"] = np.add.outer((-goal.spread, goal.spread), goal.point or ())
        for name, (low, high) in spans.items():
            memory[:, self[name]] = low + shares[:, self[name]] * (high - low)
        memory[:, self["noise"]] = noise.seeded(shares[:, self["noise"]])
        return memory
