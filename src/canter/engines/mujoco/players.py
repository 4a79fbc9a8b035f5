"""The policies of a team's episodes, and what each has met and earned so far."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from canter.engines.base import Batch, Episodes
from canter.jit.graph import Scalar
from canter.spaces import Box, Spaces

Array = NDArray[Any]


class Players:
    """For some rows of a batch. Each number of a result depends on its own episode alone."""

    def __init__(self, batch: Batch, spaces: Spaces, rows: NDArray[np.intp]) -> None:
        self.seeds, self.variation, self._batch = batch.seeds[rows], batch.variation, batch
        weights, actions = batch.policies[rows].astype(np.float64), cast(Box, spaces.actions)
        self._layers = [
            (np.ascontiguousarray(weights[:, matrix]), 0.0 if bias is None else weights[:, bias])
            for matrix, bias in batch.network.layers(spaces, np.arange(weights.shape[1]))
        ]
        self._mean, self._scale = (each[rows] for each in batch.normalizers(np.float64))
        self._low, self._high = (
            actions.decode(np.full(actions.size, x)) for x in (-np.inf, np.inf)
        )

        self._age, self._live = 0, np.arange(len(rows), dtype=np.int32)
        self._returns = np.zeros((2, len(rows)))  # the task's own, and the search's
        self._seen, self._m2 = np.zeros((2, *self._mean.shape))
        returns, search_returns = np.zeros((2, len(rows)))
        lengths, diverged = np.zeros(len(rows), np.int64), np.zeros(len(rows), bool)
        moments = np.zeros_like(self._seen), np.zeros_like(self._m2)
        self.results = Episodes(returns, search_returns, lengths, diverged, *moments)

    def act(self, observation: Array) -> Array:
        """From (inputs, episodes) to (outputs, episodes)."""
        self._age += 1
        inputs = np.ascontiguousarray(observation.T)
        surprise = inputs - self._seen  # Welford's update
        self._seen += surprise / self._age
        self._m2 += surprise * (inputs - self._seen)
        values = (inputs - self._mean) * self._scale
        for index, (matrix, bias) in enumerate(self._layers):
            values = np.matvec(matrix, np.maximum(values, 0.0) if index else values) + bias
        action = np.fmin(np.fmax(values, self._low), self._high).astype(self._low.dtype)
        return np.ascontiguousarray(action.T, np.float64)

    def record(self, reward: Scalar, terminated: Scalar, diverged: Array) -> NDArray[np.int32]:
        """Returns the episodes that go on."""
        batch, (low, high) = self._batch, self._batch.reward_bounds
        shaped = np.minimum(np.maximum(reward - batch.alive_shift, low), high)
        self._returns += np.where(diverged, 0.0, (reward, shaped))
        ended = (diverged | terminated | (self._age >= batch.episode_length))[self._live]
        if ended.any():
            results, rows, self._live = self.results, self._live[ended], self._live[~ended]
            results.returns[rows], results.search_returns[rows] = self._returns[:, rows]
            results.lengths[rows], results.diverged[rows] = self._age, diverged[rows]
            results.observation_mean[rows] = np.nan_to_num(self._seen[rows], posinf=0, neginf=0)
            results.observation_m2[rows] = np.nan_to_num(self._m2[rows], posinf=0)
        return self._live
