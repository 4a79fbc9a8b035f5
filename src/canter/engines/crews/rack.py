"""Single-core engines that stay open between runs, for any thread to borrow."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from canter.engines.base import Batch, Engine, Episodes
from canter.engines.choose import Choice, open_engine
from canter.engines.crews.crew import Description

ENGINES_A_CORE = 4  # a search engine and a referee, for this run and the one before


class Rack:
    """As a crew, it is the one core of the calling thread."""

    cores = 1

    def __init__(self, threads: int = 1) -> None:
        self._capacity = threads * ENGINES_A_CORE
        self._idle: list[tuple[Choice, Engine]] = []  # the least recently used first
        self._lent: list[Engine] = []
        self._descriptions: dict[str, Description] = {}
        self._lock = threading.Lock()
        self._opening = threading.Lock()  # one thread compiles, and the rest find it cached

    def describe(self, choice: Choice) -> Description:
        if (key := repr(choice)) not in self._descriptions:
            notices = [""]
            with self._borrowed(choice, notices.append) as engine:
                self._descriptions[key] = Description(engine.name, engine.spaces, notices[-1])
        return self._descriptions[key]

    def play(self, choice: Choice, shares: Sequence[Batch]) -> list[Episodes]:
        with self._borrowed(choice, lambda _: None) as engine:
            return list(map(engine.play, shares))

    def close(self) -> None:
        """Also those in use, which cuts stock episodes short."""
        with self._lock:
            engines = [*self._lent, *(engine for _, engine in self._idle)]
        for engine in engines:
            engine.close()

    @contextmanager
    def _borrowed(self, choice: Choice, notify: Callable[[str], None]) -> Iterator[Engine]:
        with self._lock:
            fitting = [index for index, (kind, _) in enumerate(self._idle) if kind == choice]
            engine = self._idle.pop(fitting[-1])[1] if fitting else None
        if engine is None:
            with self._opening:
                engine = open_engine(choice, 1, notify)
        self._lent.append(engine)
        try:
            yield engine
        finally:
            with self._lock:
                self._lent.remove(engine)
                self._idle.append((choice.settled(engine.name), engine))
                surplus = self._idle.pop(0)[1] if len(self._idle) > self._capacity else None
            if surplus:
                surplus.close()
