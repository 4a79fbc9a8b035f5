"""Two Ray nodes against two local threads, and what crosses the network.

.ci/isolated uv run --no-sync benchmarks/cluster.py [TASK]
"""

import argparse
import pickle
import shutil
import statistics
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from two_nodes import two_nodes

import canter
from canter.engines.crews import Cluster, CrewEngine


class _MeasuredError(Exception):
    """Leaves the run before it is scored."""


def loop_seconds(start: Path, iterations: int, **venue: Any) -> float:
    """So many iterations of a copy of the run, after two in which the engines start."""
    times = []

    def clock(progress: canter.Progress) -> None:
        times.append(progress.seconds)
        if len(times) == iterations + 2:
            raise _MeasuredError

    with tempfile.TemporaryDirectory() as folder, suppress(_MeasuredError):
        copy = shutil.copytree(start, Path(folder, "run"))
        canter.resume(copy, steps="9G", callback=clock, **venue)
    return times[-1] - times[1]


def messages(start: Path, address: str) -> None:
    """Of one iteration on two cores, and of the same shares with one step in each episode."""
    with mock.patch.object(Cluster, "play", autospec=True, side_effect=Cluster.play) as play:
        loop_seconds(start, 0, ray=address)
    choice, shares = max((call.args[1:] for call in play.call_args_list), key=_episodes)
    with closing(Cluster(address)) as cluster:
        CrewEngine(cluster, choice, lambda _: None)
        replies, trips = list(cluster.play(choice, shares)), []
        smallest = replace(shares[0].deal(10**6)[0][1], episode_length=1)
        for _ in range(50):
            began = time.perf_counter()
            list(cluster.play(choice, [smallest]))
            trips.append(time.perf_counter() - began)
    weights = sum(share.policies.nbytes for share in shares)
    print(f"Episodes: {sum(len(share.seeds) for share in shares)}")
    print(f"Out to each core: {len(pickle.dumps((choice, shares[0]))) / 1e3:.0f} kB")
    print(f"Back from all cores: {len(pickle.dumps(replies)) / 1e3:.0f} kB")
    print(f"The perturbed policies, which are not sent: {weights / 1e3:.0f} kB")
    print(f"Round trip of the smallest share: {1e3 * statistics.median(trips):.1f} ms")


def _episodes(call: tuple[Any, ...]) -> int:
    return sum(len(share.seeds) for share in call[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", nargs="?", default="Humanoid-v5")
    parser.add_argument("--run", type=Path, help="measure from the end of this run, not the start")
    parser.add_argument("--iterations", type=int, default=15)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, two_nodes() as cluster:
        options = {"iterations": 1, "videos": 0, "score_episodes": 2}
        start = args.run or canter.train(args.task, out=Path(folder, "start"), **options).path
        pairs = [
            (
                loop_seconds(start, args.iterations, workers=2),
                loop_seconds(start, args.iterations, ray=cluster.address),
            )
            for _ in range(args.rounds)
        ]
        each = statistics.median(local for local, _ in pairs) / args.iterations
        overheads = [remote / local - 1 for local, remote in pairs]
        print(f"An iteration on two threads: {1e3 * each:.0f} ms")
        print(f"Overhead of two nodes: {statistics.median(overheads):.1%}, the median of", end=" ")
        print(", ".join(f"{overhead:.1%}" for overhead in overheads))
        messages(start, cluster.address)


if __name__ == "__main__":
    main()
