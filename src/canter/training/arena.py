"""Where a run's episodes are played: the search engine, and stock Gymnasium as the referee."""

import logging
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from canter.engines.base import Batch, Engine, Episodes
from canter.engines.choose import open_engine
from canter.engines.gymnasium import GymnasiumEngine
from canter.home import core_count
from canter.policy import Policy
from canter.settings.model import Settings
from canter.tasks.stock import TaskSpec, episode_length

log = logging.getLogger(__name__)


class Arena(ExitStack):
    """Each engine starts on first use, and closes with the arena."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.task = TaskSpec(settings.task, settings.env_args)
        self.full_length = episode_length(self.task)
        self.workers = settings.workers or core_count()

    @cached_property
    def engine(self) -> Engine:
        settings = self.settings
        engine = open_engine(
            self.task, settings.engine, self.workers, settings.precision, settings.network, log.info
        )
        return self.enter_context(closing(engine))

    @cached_property
    def referee(self) -> Engine:
        if "engine" in vars(self) and self.is_stock:
            return self.engine
        return self.enter_context(closing(GymnasiumEngine(self.task, self.workers)))

    @property
    def is_stock(self) -> bool:
        """Whether the search itself runs on the referee."""
        return self.engine.name == GymnasiumEngine.name

    def play(self, policy: Policy, seeds: NDArray[np.uint64], refereed: bool = False) -> Episodes:
        """Full-length episodes of one policy, with the task's own rewards."""
        weights = np.broadcast_to(policy.weights, (len(seeds), policy.weights.size))
        batch = Batch(weights, policy.mean, policy.scale, seeds, self.full_length)
        batch = replace(batch, network=policy.network, refereed=refereed)
        return (self.referee if refereed else self.engine).play(batch)
