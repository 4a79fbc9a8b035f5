"""Choose the best policy, and keep a few from along the way."""

import math
from collections.abc import Sequence
from dataclasses import replace

from canter.runs.checkpoint import Checkpoint, Evaluation, Milestone
from canter.search.ars import demote
from canter.search.randomness import Stream, episode_seeds
from canter.search.state import Search
from canter.settings.model import MAX_VIDEOS
from canter.training.arena import Arena

COST_SHARE = 0.02  # of the search's steps, in the long run
EARLY_GROWTH = 1.5  # early on, the most that the iteration count grows between evaluations
MAX_MILESTONES = MAX_VIDEOS + 1  # the zero policy is not filmed


def episode_count(arena: Arena) -> int:
    """32 episodes fill the lanes of two cores. Stock episodes are dearer."""
    return 8 if arena.is_stock else 32


def is_due(search: Search, latest: Evaluation) -> bool:
    """Counters alone decide, so neither the clock nor a stop can change the schedule."""
    return (
        search.iteration >= latest.iteration * EARLY_GROWTH
        or (search.steps - latest.steps) * COST_SHARE >= latest.cost
    )


def assess(arena: Arena, seed: int, search: Search) -> Milestone:
    """Every policy of a run meets the same episodes, so that luck of the reset cancels."""
    policy = search.policy(arena.engine.spaces, arena.task.id)
    seeds = episode_seeds(seed, Stream.SELECTION, episode_count(arena))
    episodes = arena.play(arena.engine, policy, seeds)
    returns = demote(episodes.returns, episodes.diverged)
    mean_return = -math.inf if episodes.diverged.all() else float(returns.mean())
    cost = int(episodes.lengths.sum())
    return Milestone(Evaluation(search.iteration, search.steps, mean_return, cost), policy)


def record(state: Checkpoint, candidate: Milestone) -> Checkpoint:
    milestones = state.milestones
    if candidate.evaluation.matches(milestones[-1].evaluation):
        milestones = spread([*milestones, candidate], MAX_MILESTONES)
    return replace(state, latest=candidate.evaluation, milestones=milestones)


def spread(milestones: Sequence[Milestone], count: int) -> tuple[Milestone, ...]:
    """Thin to `count`, evenly by return. The last is always kept, and from two up the first."""
    kept = list(milestones)
    while len(kept) > max(count, 2):
        returns = [milestone.evaluation.mean_return for milestone in kept]
        del kept[min(range(1, len(kept) - 1), key=lambda i: returns[i + 1] - returns[i - 1])]
    return tuple(kept[-count:])
