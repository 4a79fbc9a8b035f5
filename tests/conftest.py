import itertools
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
import toy as toys
from hypothesis import settings

import canter

settings.register_profile("canter", derandomize=True, deadline=None)
settings.load_profile("canter")


@pytest.fixture(scope="session", autouse=True)
def canter_home(tmp_path_factory):
    """Keep tests away from the user's kernel cache, and let them share one of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANTER_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_works():
    """A shell has its background jobs, and so their children, ignore it. This suite may be one."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Toy:
    engine: toys.ToyEngine
    referee: toys.ToyEngine
    folder: Path

    def train(self, task=toys.TASK, **settings):
        names = (self.folder / f"run-{number}" for number in itertools.count())
        out = next(path for path in names if not path.exists())
        return canter.train(task, **toys.SETTINGS | {"out": out} | settings)


@pytest.fixture
def toy(monkeypatch, tmp_path):
    """Training with toy engines in the places of lanes and of Gymnasium."""
    toy = Toy(toys.ToyEngine("lanes"), toys.ToyEngine("gymnasium"), tmp_path)

    def open_referee(task, workers):
        return toy.referee

    open_referee.name = toy.referee.name
    monkeypatch.setattr("canter.training.arena.open_engine", lambda *_: toy.engine)
    monkeypatch.setattr("canter.training.arena.GymnasiumEngine", open_referee)
    monkeypatch.chdir(tmp_path)
    return toy
