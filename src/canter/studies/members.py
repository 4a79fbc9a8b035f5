"""Train a study's members: in threads that share this machine, or whole on a cluster's nodes."""

import logging
import threading
from collections import Counter, deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from canter import training
from canter.engines.choose import Choice
from canter.engines.crews import Cluster, Crew, Machine, Rack
from canter.engines.crews.crew import FEWEST_ON_LANES
from canter.engines.crews.machine import FULL_BATCH
from canter.errors import CanterError, explain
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
    loads = _loads(jobs)
    threads = ThreadPoolExecutor(machine.size * MOST_MEMBERS_A_CORE, _THREAD_NAME)
    with _members_hushed(), threads, closing(machine):
        while waiting or running:
            while waiting and sum(loads[job.path] for job in running.values()) < machine.size:
                job = waiting.popleft()
                running[threads.submit(_train, job, machine)] = job
            machine.runs = len(running)
            for future in wait(running, WAKE_SECONDS, FIRST_COMPLETED).done:
                error = future.exception()
                yield running.pop(future), explain(error) if error else None


def train_on_cluster(jobs: list[Job], cluster: Cluster) -> Generator[Ended, None, None]:
    """A member's folder goes to a node and comes back finished, so no disk need be shared."""
    waiting, running = deque(jobs), dict[object, Job]()
    while waiting or running:
        while waiting and len(running) < 2 * cluster.cores:
            path, settings = job = waiting.popleft()
            task, files = TaskSpec(settings.task, settings.env_args), transfer.read_files(path)
            running[cluster.submit(task, _train_on_node, job, files)] = job
        for ticket in cluster.first_done(list(running), WAKE_SECONDS):
            job, failure = running.pop(ticket), None
            try:
                transfer.write_files(job.path, cluster.collect(ticket))
            except CanterError as error:
                failure = explain(error)
            yield job, failure


def _loads(jobs: list[Job]) -> dict[Path, float]:
    """The share of a core that each takes. Small batches wait for others that can share lanes."""
    kinds = [repr(Choice.of(job.settings)) for job in jobs]
    alike, loads = Counter(kinds), {}
    for (path, settings), kind in zip(jobs, kinds, strict=True):
        episodes = 2 * (settings.directions or FULL_BATCH)
        is_alone = settings.engine != "lanes" or settings.time or episodes >= FEWEST_ON_LANES
        # Two batches' worth, so that one is ready while the other plays.
        sharers = min(2 * FULL_BATCH / episodes, alike[kind], MOST_MEMBERS_A_CORE)
        loads[path] = 1.0 if is_alone else 1 / sharers
    return loads


def _train(job: Job, crew: Crew) -> None:
    _member.name = f"{job.path.parent.name}/{job.path.name}"
    if (job.path / layout.MANIFEST).exists():
        changes = {name: getattr(job.settings, name) for name in (*STOPS, "videos")}
        carry_on(job.path, changes, None, crew)
    else:
        begin(replace(job.settings, out=job.path), None, crew)


def _train_on_node(rack: Rack, job: Job, files: dict[str, bytes]) -> dict[str, bytes]:
    with TemporaryDirectory(prefix="canter-member-") as folder:
        path = Path(folder, job.path.name)
        transfer.write_files(path, files)
        _train(job._replace(path=path), rack)
        return transfer.read_files(path)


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
