"""Where a search stands, as plain values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from canter.network import Network
from canter.policy import Policy
from canter.search.normalizer import Normalizer
from canter.spaces import Spaces


class Form(NamedTuple):
    """How a start is doing, by the search returns of its iterations."""

    promise: float  # of its kept directions, lately
    qualified: float  # its promise at the qualifying age
    first: float  # the mean of all its episodes, at first
    recent: float  # and lately
    record: float  # `recent`, when it last made a real gain
    record_age: int


@dataclass(frozen=True, eq=False)
class Start:
    """One run of ARS from zero."""

    number: int
    weights: NDArray[np.float64]  # (W,)
    normalizer: Normalizer
    age: int = 0  # its own iterations
    form: Form | None = None  # until its first iteration

    def policy(self, spaces: Spaces, task: str, network: Network) -> Policy:
        normalizer = self.normalizer
        return Policy(self.weights, normalizer.mean, normalizer.scale, spaces, task, network)


@dataclass(frozen=True, eq=False)
class Search:
    """With the seed and the algorithm, this decides every later iteration."""

    starts: tuple[Start, ...]  # those still in the race, by number
    begun: int  # starts, in all races
    benched: Start | None = None  # the champion, while a new field races
    race: int = 0
    iteration: int = 0
    episodes: int = 0
    steps: int = 0

    @property
    def age(self) -> int:
        return self.starts[0].age

    @property
    def ranking(self) -> list[Start]:
        return sorted(self.starts, key=_promise, reverse=True)

    @property
    def leader(self) -> Start:
        return max(self.starts, key=_promise)


def _promise(start: Start) -> float:
    """Not the mean: a fast gait that often falls can be steadied, but a slow one stays slow."""
    return start.form.promise if start.form else 0.0
