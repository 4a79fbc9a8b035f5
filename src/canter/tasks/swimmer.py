"""Swimmer: three links that wriggle through a thick fluid."""

from collections.abc import Iterable
from dataclasses import dataclass

from canter.jit.graph import Scalar
from canter.physics.data import Data
from canter.tasks.task import Runner


@dataclass(frozen=True, kw_only=True)
class Swimmer(Runner):
    ctrl_cost_weight: float = 1e-4
    reset_noise_scale: float = 0.1

    def observe(self, data: Data) -> Iterable[Scalar]:
        return [*self.posture(data, horizontal=2), *data.qvel]
