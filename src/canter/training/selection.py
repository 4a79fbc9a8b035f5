"""Choose the best policy, and keep a few from along the way."""

import math
from collections.abc import Sequence
from dataclasses import replace

from canter.policy import Policy
from canter.runs.checkpoint import Checkpoint, Evaluation, Milestone
from canter.search.ars import demote
from canter.search.randomness import Stream, episode_seeds
from canter.search.state import Search
from canter.settings.model import MAX_VIDEOS
from canter.training.arena import Arena

COST_SHARE = 0.02  # of the search's steps, in the long run
EARLY_GROWTH = 1.5  # early on, the most that the iteration count grows between evaluations
# A long run tries many policies, and on a few episodes the luckiest would beat the best.
SEARCH_EPISODES_EACH = 400
MOST_EPISODES = 256
MAX_MILESTONES = MAX_VIDEOS + 1  # the zero policy is not filmed


def fewest_episodes(arena: Arena) -> int:
    """32 episodes fill the lanes of two cores. Stock episodes are dearer."""
    return 8 if arena.is_stock else 32


def is_due(search: Search, latest: Evaluation) -> bool:
    """Counters alone decide, so neither the clock nor a stop can change the schedule."""
    return (
        search.iteration >= latest.iteration * EARLY_GROWTH
        or (search.steps - latest.steps) * COST_SHARE >= latest.cost
    )


def assess(arena: Arena, search: Search, episodes: int) -> Milestone:
    """The leader. Every policy meets the same episodes, so that luck of the reset cancels."""
    leader = search.leader
    policy = leader.policy(arena.engine.spaces, arena.task.title, arena.settings.network)
    mean_return, cost = _play(arena, policy, episodes)
    evaluation = Evaluation(
        search.iteration, search.steps, mean_return, leader.number, episodes, cost
    )
    return Milestone(evaluation, policy)


def record(arena: Arena, state: Checkpoint) -> Checkpoint:
    """Assess the leader, and make it a milestone if it is the best so far."""
    count = fewest_episodes(arena)
    while 2 * count <= min(state.search.episodes / SEARCH_EPISODES_EACH, MOST_EPISODES):
        count *= 2
    *earlier, (holder, policy) = state.milestones
    if holder.episodes != count:
        mean_return, cost = _play(arena, policy, count)
        holder = holder._replace(mean_return=mean_return, episodes=count, cost=cost)
    milestones = (*earlier, Milestone(holder, policy))
    candidate = assess(arena, state.search, count)
    if candidate.evaluation.matches(holder):
        milestones = spread([*milestones, candidate], MAX_MILESTONES)
    return replace(state, latest=candidate.evaluation, milestones=milestones)


def spread(milestones: Sequence[Milestone], count: int) -> tuple[Milestone, ...]:
    """Thin to `count`, evenly by return. The last is always kept, and from two up the first."""
    kept = list(milestones)
    while len(kept) > max(count, 2):
        returns = [milestone.evaluation.mean_return for milestone in kept]
        del kept[min(range(1, len(kept) - 1), key=lambda i: returns[i + 1] - returns[i - 1])]
    return tuple(kept[-count:])


def _play(arena: Arena, policy: Policy, count: int) -> tuple[float, int]:
    seeds = episode_seeds(arena.settings.seed, Stream.SELECTION, count)
    episodes = arena.play(policy, seeds)
    returns = demote(episodes.returns, episodes.diverged)
    mean_return = -math.inf if episodes.diverged.all() else float(returns.mean())
    return mean_return, int(episodes.lengths.sum())
