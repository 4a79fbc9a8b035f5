"""A task with a known best policy, on engines that need no process and remember what they play."""

from dataclasses import dataclass, field, replace

import gymnasium
import numpy as np
from numpy.testing import assert_array_equal

from canter.engines.base import Episodes
from canter.spaces import Spaces

TASK = "Toy-v0"
LENGTH = 5
BEST_RETURN = 100.0
IDEAL = np.array([[0.5, -0.3, 0.1], [0.2, 0.4, -0.6]])
SPACES = Spaces.of(gymnasium.spaces.Box(-9, 9, (3,)), gymnasium.spaces.Box(-9, 9, (2,)))
# Few enough that the evaluation schedule skips iterations early on.
SETTINGS = {"directions": 8, "top": 4, "learning_rate": 0.05, "noise": 0.03, "videos": 0}

gymnasium.register(TASK, "toy:unused", max_episode_steps=LENGTH)


def observations(seeds, length):
    """(E, length, 3) numbers that look random, and depend on each episode's seed alone."""
    phase = (seeds % np.uint64(1_000_003)).astype(float)[:, None, None]
    return np.sin(phase * np.sqrt([2, 3, 5]) + np.arange(length)[:, None] * [1.0, 2.0, 3.0])


@dataclass
class ToyEngine:
    """Pays most for acting as `IDEAL @ observation`. `tamper` may change what comes out."""

    name: str
    spaces: Spaces = SPACES
    batches: list = field(default_factory=list)
    tamper: object = None

    def play(self, batch):
        self.batches.append(batch)
        seen = observations(batch.seeds, batch.episode_length)
        mean, scale = (rows[:, None] for rows in batch.normalizers(float))
        actions = np.einsum("epn,etn->etp", batch.policies.reshape(-1, 2, 3), (seen - mean) * scale)
        rewards = BEST_RETURN / LENGTH - 20 * ((actions - seen @ IDEAL.T) ** 2).sum(axis=2)
        shaped = np.clip(rewards - batch.alive_shift, *batch.reward_bounds)
        count = len(batch.seeds)
        episodes = Episodes(
            returns=rewards.sum(axis=1),
            search_returns=shaped.sum(axis=1),
            lengths=np.full(count, batch.episode_length),
            diverged=np.zeros(count, bool),
            observation_mean=seen.mean(axis=1),
            observation_m2=seen.var(axis=1) * batch.episode_length,
        )
        return replace(episodes, **self.tamper(batch, episodes)) if self.tamper else episodes

    def played(self, stream):
        return [batch for batch in self.batches if stream_of(batch) == stream]

    def close(self):
        pass


def stream_of(batch):
    return int(batch.seeds[0]) % 8


def assert_same_policy(one, other):
    assert one.to_bytes() == other.to_bytes()


def assert_same_run(one, other):
    """In everything but wall time."""
    starts = one.checkpoint.search.starts, other.checkpoint.search.starts
    for first, second in zip(*starts, strict=True):
        assert_array_equal(first.weights, second.weights)
        assert_array_equal(first.normalizer.m2, second.normalizer.m2)
        assert first.normalizer.count == second.normalizer.count
        assert (first.number, first.form) == (second.number, second.form)
    for column in set(one.metrics.dtype.names) - {"seconds"}:
        assert_array_equal(one.metrics[column], other.metrics[column], column)
    assert_array_equal(one.evaluations, other.evaluations)
    assert replace(one.result, search_seconds=0) == replace(other.result, search_seconds=0)
    assert policy_files(one) == policy_files(other)


def policy_files(run):
    paths = [run.path / "policy.npz", run.path / "last.npz", *run.path.glob("milestones/*")]
    return {path.name: path.read_bytes() for path in paths}
