"""The kernel behind `make_vec`: one step of each group of lanes, for actions from outside."""

from typing import Generic, NamedTuple, TypeVar

from canter.engines.lanes.environment import Environment
from canter.jit import flow, ops
from canter.jit.graph import current
from canter.jit.memory import Argument, Buffer

T = TypeVar("T")


class Arrays(NamedTuple, Generic[T]):
    """N is the number of environments, rounded up to whole groups."""

    stepping: T  # int64: 0 to restart some environments and leave the others as they are
    actions: T  # (N, p)
    restarting: T  # (N,) 1 to start from `starts` instead of stepping
    starts: T  # (N, nq + nv)
    states: T  # out: (N, nq + nv)
    observations: T  # out: (N, n)
    outcomes: T  # out: (N, 3), see below


REWARD, TERMINATED, DIVERGED = OUTCOMES = range(3)


def trace_step(environment: Environment, outputs: int) -> None:
    arrays = Arrays(*map(Argument, range(len(Arrays._fields))))
    width = current().width
    first = flow.group() * width
    action, restarting, outcomes = Buffer(outputs), Buffer(1), Buffer(len(OUTCOMES))
    with flow.count(width) as lane:
        arrays.actions.read_row(first + lane, action, lane)
        arrays.restarting.read_row(first + lane, restarting, lane)

    with flow.when(arrays.stepping.integer(0) > 0):
        outcome = environment.step(action.get())
        outcomes[REWARD] = outcome.reward
        outcomes[TERMINATED] = ops.where(outcome.terminated | outcome.diverged, 1.0, 0.0)
        outcomes[DIVERGED] = ops.where(outcome.diverged, 1.0, 0.0)

    lanes = restarting[0] > 0.0
    with flow.when(flow.any_lane(lanes)):
        with flow.lanes_of(lanes) as lane:
            arrays.starts.read_row(first + lane, environment.state, lane)
        environment.restart(lanes)
        flow.fill(outcomes, 0.0, lanes)

    with flow.count(width) as lane:
        arrays.states.write_row(first + lane, environment.state, lane)
        arrays.observations.write_row(first + lane, environment.observation, lane)
        arrays.outcomes.write_row(first + lane, outcomes, lane)
