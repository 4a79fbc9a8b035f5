import itertools
import os
import shutil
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


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest files first, or one worker is left with them at the end."""
    longest = ("journey", "queue", "lanes_parity", "real_tasks", "cluster", "crashes", "notebook")
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in longest)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    quiet = ["background-networking", "component-update", "sync", "quic", "gpu"]
    with sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in quiet]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@dataclass
class Toy:
    engine: toys.ToyEngine
    referee: toys.ToyEngine
    folder: Path

    def train(self, task=toys.TASK, **settings):
        names = (self.folder / f"run-{number}" for number in itertools.count())
        out = next(path for path in names if not path.exists())
        return canter.train(task, **toys.SETTINGS | {"out": out} | settings)

    def study(self, **settings):
        shared = {
            key: toys.SETTINGS[key] for key in toys.SETTINGS.keys() - settings.get("grid", {})
        }
        return canter.study(toys.TASK, **shared | {"out": self.folder / "study"} | settings)


@pytest.fixture
def toy(monkeypatch, tmp_path):
    """Training with toy engines in the places of lanes and of Gymnasium."""
    toy = Toy(toys.ToyEngine("lanes"), toys.ToyEngine("gymnasium"), tmp_path)

    def open_engine(choice, workers, notify):
        return toy.referee if choice.is_stock else toy.engine

    for user in ("training.arena", "engines.crews.rack"):
        monkeypatch.setattr(f"canter.{user}.open_engine", open_engine)
    monkeypatch.chdir(tmp_path)
    return toy
