"""Policies that Canter trained. Search exploits any flaw in the physics, so tests follow them."""

from pathlib import Path

import numpy as np

import canter
from canter.engines.base import Batch

FOLDER = Path(__file__).parent / "policies"
ROBOTS = sorted(path.stem for path in FOLDER.glob("*.npz"))


def trained_policy(robot):
    return canter.load(FOLDER / f"{robot}.npz")


def batch_near(policy, episodes, noise=0.0, episode_length=1000, **rules):
    offsets = np.random.default_rng(0).normal(0, noise, (episodes, *policy.weights.shape))
    seeds = np.arange(episodes, dtype=np.uint64)
    return Batch(
        policy.weights + offsets, policy.mean, policy.scale, seeds, episode_length, **rules
    )
