"""An engine that deals each batch out to a crew of cores, and the smallest such crew."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from canter.engines.base import Batch, Engine, Episodes
from canter.engines.choose import Choice, open_engine
from canter.spaces import Spaces

FEWEST_ON_LANES = 16  # a share of fewer episodes takes a core just as long
STOCK_SHARES = 3  # for each core: stock episodes are slow and uneven, so finer shares even out
MOST_OPEN_ENGINES = 4  # on one core

_OPENING = threading.Lock()  # so that one thread compiles, and the rest find its kernel cached


class Description(NamedTuple):
    name: str
    spaces: Spaces
    notice: str  # which engine it is, and why


class Crew(Protocol):
    @property
    def cores(self) -> int:
        """How many of them one run may use just now."""

    def describe(self, choice: Choice) -> Description: ...

    def play(self, choice: Choice, shares: Sequence[Batch]) -> list[Episodes]: ...


class CrewEngine:
    """An episode depends on its own policy and seed alone, so no way of dealing changes a bit."""

    def __init__(self, crew: Crew, choice: Choice, notify: Callable[[str], None]) -> None:
        self.name, self.spaces, notice = crew.describe(choice)
        self._crew, self._choice = crew, choice.settled(self.name)
        notify(notice)

    def play(self, batch: Batch) -> Episodes:
        cores = self._crew.cores
        if self._choice.is_stock:
            count = cores * STOCK_SHARES if cores > 1 else 1
        else:
            count = min(cores, max(len(batch.seeds) // FEWEST_ON_LANES, 1))
        rows, shares = zip(*batch.deal(count), strict=True)
        played = self._crew.play(self._choice, shares)
        if len(played) == 1:
            return played[0]
        return Episodes.join(played).take(np.argsort(np.concatenate(rows)))

    def close(self) -> None:
        """The crew keeps its engines, for the next run."""


class Core:
    """A crew of one, in the calling thread. It keeps the engines that it last used open."""

    cores = 1

    def __init__(self) -> None:
        self._engines: dict[str, Engine] = {}  # the least recently used first
        self._descriptions: dict[str, Description] = {}

    def describe(self, choice: Choice) -> Description:
        if (key := repr(choice)) not in self._descriptions:
            notices = [""]
            engine = self._engine(choice, notices.append)
            self._descriptions[key] = Description(engine.name, engine.spaces, notices[-1])
        return self._descriptions[key]

    def play(self, choice: Choice, shares: Sequence[Batch]) -> list[Episodes]:
        return list(map(self._engine(choice).play, shares))

    def close(self) -> None:
        for engine in list(self._engines.values()):
            engine.close()

    def _engine(self, choice: Choice, notify: Callable[[str], None] = lambda _: None) -> Engine:
        if not (engine := self._engines.pop(repr(choice), None)):
            with _OPENING:
                engine = open_engine(choice, 1, notify)
        if twin := self._engines.pop(key := repr(choice.settled(engine.name)), None):
            twin.close()
        self._engines[key] = engine
        if len(self._engines) > MOST_OPEN_ENGINES:
            self._engines.pop(next(iter(self._engines))).close()
        return engine
