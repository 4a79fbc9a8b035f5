"""Train a study's members: in threads that share this machine, or whole on a cluster's nodes."""

import logging
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from canter import training
from canter.engines.crews import Cluster, Core, Crew, Machine
from canter.engines.crews.machine import FULL_BATCH
from canter.errors import CanterError
from canter.runs import layout, transfer
from canter.settings.model import STOPS, Settings
from canter.tasks.stock import TaskSpec
from canter.training.lifecycle import begin, carry_on

MOST_MEMBERS_A_CORE = 32
WAKE_SECONDS = 0.5  # Windows delivers Ctrl-C only between waits
_THREAD_NAME = "canter-member"


class Job(NamedTuple):
    path: Path
    settings: Settings


Ended = tuple[Job, str | None]  # and why, if it failed


def train_here(jobs: list[Job], machine: Machine) -> Generator[Ended, None, None]:
    """Closing this closes the machine, upon which each member saves and stops."""
    waiting, running = deque(jobs), dict[Future[None], Job]()
    threads = ThreadPoolExecutor(machine.size * MOST_MEMBERS_A_CORE, _THREAD_NAME)
    with _members_hushed(), threads, closing(machine):
        while waiting or running:
            while waiting and sum(map(_load, running.values())) < machine.size:
                job = waiting.popleft()
                running[threads.submit(_train, job, machine)] = job
            machine.runs = len(running)
            for future in wait(running, WAKE_SECONDS, FIRST_COMPLETED).done:
                error = future.exception()
                yield running.pop(future), _explain(error) if error else None


def train_on_cluster(jobs: list[Job], cluster: Cluster) -> Generator[Ended, None, None]:
    """A member's folder goes to a node and comes back finished, so no disk need be shared."""
    waiting, running = deque(jobs), dict[object, Job]()
    while waiting or running:
        while waiting and len(running) < 2 * cluster.cores:
            path, settings = job = waiting.popleft()
            task, files = TaskSpec(settings.task, settings.env_args), transfer.read_files(path)
            running[cluster.submit(task, _train_on_node, settings, files)] = job
        for ticket in cluster.first_done(list(running), WAKE_SECONDS):
            job, failure = running.pop(ticket), None
            try:
                transfer.write_files(job.path, cluster.collect(ticket))
            except CanterError as error:
                failure = _explain(error)
            yield job, failure


def _load(job: Job) -> float:
    """The share of a core that it takes. Small batches wait for each other, to fill the lanes."""
    settings = job.settings
    episodes = 2 * (settings.directions or FULL_BATCH)
    if settings.engine != "lanes" or settings.time or episodes >= FULL_BATCH:
        return 1.0
    # Two batches' worth, so that one is ready while the other plays.
    return max(episodes / (2 * FULL_BATCH), 1 / MOST_MEMBERS_A_CORE)


def _train(job: Job, crew: Crew) -> None:
    _member.name = f"{job.path.parent.name}/{job.path.name}"
    if (job.path / layout.MANIFEST).exists():
        carry_on(job.path, {stop: getattr(job.settings, stop) for stop in STOPS}, None, crew)
    else:
        begin(replace(job.settings, out=job.path), None, crew)


def _train_on_node(core: Core, settings: Settings, files: dict[str, bytes]) -> dict[str, bytes]:
    with TemporaryDirectory(prefix="canter-member-") as folder:
        transfer.write_files(Path(folder), files)
        _train(Job(Path(folder), settings), core)
        return transfer.read_files(Path(folder))


def _explain(error: BaseException) -> str:
    return str(error) if isinstance(error, CanterError) else f"{type(error).__name__}: {error}"


_member = threading.local()


@contextmanager
def _members_hushed() -> Iterator[None]:
    """Of all that the members say, pass on only the warnings, each with its member's name."""

    def heed(record: logging.LogRecord) -> bool:
        if not (record.threadName or "").startswith(_THREAD_NAME):
            return True
        record.msg = f"{_member.name}: {record.msg}"
        return record.levelno >= logging.WARNING

    logger = logging.getLogger(training.__name__)
    logger.addFilter(heed)
    try:
        yield
    finally:
        logger.removeFilter(heed)
