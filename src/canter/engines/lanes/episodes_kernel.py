"""The kernel that plays whole episodes: policy, physics, reward, termination and moments.

Each thread runs one group of lanes. When a lane's episode ends, it writes the results and claims
the next episode from a counter that all threads share. A lane with nothing left to play holds a
state of NaN: every comparison is false there, so it never asks for a branch or a solver pass.
"""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar, cast

import numpy as np

from canter.engines.lanes.environment import Environment
from canter.jit import flow, ops
from canter.jit.graph import Kind, Scalar, Value, current
from canter.jit.memory import Argument, Buffer, Variable, Vector
from canter.network import Layer, Network
from canter.spaces import Box, Spaces

T = TypeVar("T")


class Arrays(NamedTuple, Generic[T]):
    queue: T  # int64: the number of episodes claimed so far, and of all
    rules: T  # episode length, alive shift, lowest and highest search reward
    states: T  # (E, nq + nv + the task's memory)
    weights: T  # (E, W)
    mean: T  # (E, n)
    scale: T  # (E, n)
    tallies: T  # out: (E, 4), see below
    observation_mean: T  # out: (E, n)
    observation_m2: T  # out: (E, n)


RETURN, SEARCH_RETURN, LENGTH, DIVERGED = TALLIES = range(4)
MOST_UNROLLED = 20  # inputs in each pass of the policy's loop


class EpisodesKernel:
    def __init__(self, environment: Environment, spaces: Spaces, network: Network):
        self._environment, self._actions = environment, cast(Box, spaces.actions)
        size = network.size(spaces)
        self._layers = network.layers(spaces, np.arange(size))  # of places among the weights
        self._arrays = Arrays(*map(Argument, range(len(Arrays._fields))))
        n = environment.observation.size
        self._weights, self._mean, self._scale = Buffer(size), Buffer(n), Buffer(n)
        self._observation_mean, self._observation_m2 = Buffer(n), Buffer(n)
        self._tallies = Buffer(len(TALLIES))
        self._episodes = Buffer(current().width, Kind.INDEX)  # which one each lane plays

    def trace(self) -> None:
        playing, vacant = Variable(0.0), Variable(1.0)
        with flow.repeat() as loop:
            with flow.when(flow.any_lane(playing.get() > 0.0)):
                vacant.set(ops.where(self._step() & (playing.get() > 0.0), 1.0, 0.0))
            with flow.when(flow.any_lane(vacant.get() > 0.0)):
                self._refill(vacant.get() > 0.0, playing)
            loop.again_if(flow.any_lane(playing.get() > 0.0))

    def _step(self) -> Scalar:
        """Advance every lane, and say where that ended the episode."""
        episode_length, shift, low, high = (self._arrays.rules.real(index) for index in range(4))
        tallies = self._tallies
        tallies[LENGTH] += 1.0
        outcome = self._environment.step(self._act())
        shaped = ops.clip(outcome.reward - shift, low, high)
        tallies[RETURN] += outcome.reward
        tallies[SEARCH_RETURN] += ops.where(outcome.diverged, 0.0, shaped)
        tallies[DIVERGED] = ops.where(outcome.diverged, 1.0, 0.0)
        return outcome.terminated | outcome.diverged | (tallies[LENGTH] >= episode_length)

    def _act(self) -> Vector:
        share = 1.0 / self._tallies[LENGTH]
        outputs = self._apply(self._layers[0], lambda i: self._take_input(i, share))
        if len(self._layers) > 1:
            hidden = outputs
            outputs = self._apply(self._layers[1], lambda i: ops.maximum(hidden[i], 0.0))
        low = (-math.inf if bound is None else bound for bound in self._actions.low)
        high = (math.inf if bound is None else bound for bound in self._actions.high)
        bounds = zip(outputs.get(), low, high, strict=True)
        return np.array([ops.clip(*bounded) for bounded in bounds])

    def _take_input(self, i: Value, share: Scalar) -> Scalar:
        """A normalised input. The same pass updates its moments (Welford)."""
        x, mean = self._environment.observation[i], self._observation_mean[i]
        self._observation_mean[i] = new_mean = mean + (x - mean) * share
        self._observation_m2[i] += (x - mean) * (x - new_mean)
        return (x - self._mean[i]) * self._scale[i]

    def _apply(self, places: Layer, take: Callable[[Value], Scalar]) -> Buffer:
        (size, n), rows = places.matrix.shape, places.matrix[:, 0].tolist()
        outputs = Buffer(size)
        if places.bias is None:
            outputs.set(np.zeros(size))
        else:
            outputs.set([self._weights[place] for place in places.bias.tolist()])
        unrolled = max(count for count in range(1, MOST_UNROLLED + 1) if n % count == 0)
        with flow.count(n // unrolled) as chunk:
            totals = outputs.get()
            for offset in range(unrolled):
                i = chunk * unrolled + offset
                x = take(i)
                totals += np.array([self._weights[i + row] for row in rows]) * x
            outputs.set(totals)
        return outputs

    def _refill(self, vacant: Value, playing: Variable) -> None:
        arrays, state = self._arrays, self._environment.state
        results = (
            (arrays.tallies, self._tallies),
            (arrays.observation_mean, self._observation_mean),
            (arrays.observation_m2, self._observation_m2),
        )
        with flow.lanes_of(vacant & (playing.get() > 0.0)) as lane:
            for array, buffer in results:
                array.write_row(self._episodes[lane], buffer, lane)
        for _, buffer in results:
            flow.fill(buffer, 0.0, vacant)
        flow.fill(state, math.nan, vacant)
        playing.set(ops.where(vacant, 0.0, playing.get()))

        with flow.lanes_of(vacant) as lane:
            self._episodes[lane] = episode = arrays.queue.claim(0)
            with flow.when(episode < arrays.queue.integer(1)):
                playing.set(ops.where(flow.only(lane), 1.0, playing.get()))
                arrays.states.read_row(episode, state, lane)
                arrays.weights.read_row(episode, self._weights, lane)
                arrays.mean.read_row(episode, self._mean, lane)
                arrays.scale.read_row(episode, self._scale, lane)
        self._environment.restart(vacant)
