"""Pick the fastest engine that is exact for a task, and say which and why."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from canter.engines.base import Engine
from canter.engines.gymnasium import GymnasiumEngine
from canter.engines.lanes import LanesEngine
from canter.errors import UnsupportedError
from canter.network import LINEAR, Network
from canter.settings.model import Settings
from canter.tasks.stock import TaskSpec


@dataclass(frozen=True)
class Choice:
    """All that it takes to open an engine, here or on another machine."""

    task: TaskSpec
    engine: str = GymnasiumEngine.name
    precision: str = "float32"
    network: Network = LINEAR

    @classmethod
    def of(cls, settings: Settings) -> "Choice":
        task = TaskSpec(settings.task, settings.env_args)
        return cls(task, settings.engine, settings.precision, settings.network)

    @property
    def is_stock(self) -> bool:
        return self.engine == GymnasiumEngine.name

    def settled(self, engine: str) -> "Choice":
        """With `auto` decided. One stock engine serves every precision and network."""
        stock = Choice(self.task)
        return stock if engine == stock.engine else replace(self, engine=engine)


def open_engine(choice: Choice, workers: int, notify: Callable[[str], None]) -> Engine:
    task, precision = choice.task, choice.precision
    if choice.is_stock:
        notify("Engine: gymnasium (the stock environment), as asked.")
        return GymnasiumEngine(task, workers)
    try:
        engine = LanesEngine(task, workers, precision, notify, choice.network)
    except UnsupportedError as refusal:
        if choice.engine == LanesEngine.name:
            raise UnsupportedError(f"{refusal} Use the engine auto or gymnasium.") from None
        notify(f"Engine: gymnasium (the stock environment). {refusal}")
        return GymnasiumEngine(task, workers)
    notify(f"Engine: lanes ({task.id} compiled to {engine.width} x {precision} per core).")
    return engine
