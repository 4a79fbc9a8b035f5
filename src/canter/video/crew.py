"""The gymnasium engine's worker processes, with a `Studio` in place of their `Player`."""

from typing import Any

from canter.engines.gymnasium import worker
from canter.engines.gymnasium.engine import _configured_timeout
from canter.engines.gymnasium.pool import Pool
from canter.tasks.stock import TaskSpec, pack


def start_crew(spec: TaskSpec, size: int) -> Pool:
    return Pool(_TaskToFilm(pack(spec)), size, _configured_timeout())


class _TaskToFilm(bytes):
    """A packed task that makes the swap on arrival, since a pool has no say in what it runs."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (bytes(self),)


def _arrive(task: bytes) -> bytes:
    from canter.video.studio import Studio

    vars(worker)["Player"] = Studio
    return task
