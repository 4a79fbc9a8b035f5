"""Pick the fastest engine that is exact for a task, and say which and why."""

from collections.abc import Callable

from canter.engines.base import Engine
from canter.engines.gymnasium import GymnasiumEngine
from canter.engines.lanes import LanesEngine
from canter.errors import UnsupportedError
from canter.network import Network
from canter.tasks.stock import TaskSpec


def open_engine(
    spec: TaskSpec,
    choice: str,
    workers: int,
    precision: str,
    network: Network,
    notify: Callable[[str], None],
) -> Engine:
    if choice == "gymnasium":
        notify("Engine: gymnasium (the stock environment), as asked.")
        return GymnasiumEngine(spec, workers)
    try:
        engine = LanesEngine(spec, workers, precision, notify, network)
    except UnsupportedError as refusal:
        if choice == "lanes":
            raise UnsupportedError(f"{refusal} Use the engine auto or gymnasium.") from None
        notify(f"Engine: gymnasium (the stock environment). {refusal}")
        return GymnasiumEngine(spec, workers)
    notify(f"Engine: lanes ({spec.id} compiled to {engine.width} x {precision} per core).")
    return engine
