"""How well a study uses the cores and the lanes, and how long reports take.

uv run benchmarks/studies.py seeds|lanes|reports [--seeds N] [--score-episodes N]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import canter
from canter.home import core_count
from canter.runs import checkpoint, layout
from canter.runs.metrics import Extent


def timed(*arguments: object) -> float:
    """A whole command, from the launch of Python."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "canter", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def seeds(folder: Path, args: argparse.Namespace) -> None:
    """HalfCheetah to the paper's threshold."""
    flags = ["--seeds", args.seeds, "--score-episodes", args.score_episodes, "--target", "paper"]
    wall = timed("study", "HalfCheetah-v5", *flags, "--out", folder / "study")
    (group,) = canter.Study(folder / "study").groups
    search = sum(member.result.search_seconds for member in group.members)
    print(f"{group.successes} of {args.seeds} seeds reached the threshold, in {wall:.0f} s")
    print(f"Median steps: {group.steps_to_threshold.value / 1e6:.1f}M")
    print(f"Search times, summed: {search:.0f} s")
    print(f"Wall time / (that / {core_count()} cores): {wall / search * core_count():.2f}")


def lanes(folder: Path, args: argparse.Namespace) -> None:
    """The paper's Swimmer has one direction. With a stop by the clock, members do not share."""
    flags = ["--seeds", 64, "--variant", "paper", "--iterations", 300, "--score-episodes", 2]
    shared = timed("study", "Swimmer-v5", *flags, "--out", folder / "shared")
    apart = timed("study", "Swimmer-v5", *flags, "--time", "1h", "--out", folder / "apart")
    print(f"64 seeds of Swimmer: {shared:.0f} s sharing lanes, and {apart:.0f} s without")


def reports(folder: Path, args: argparse.Namespace) -> None:
    """Of a real run whose records are repeated to make up the length."""
    run = canter.train("HalfCheetah-v5", iterations=100, starts=1, out=folder / "run")
    rows, state = run.metrics, run.checkpoint
    for count in (100, 10_000, 100_000, 1_000_000):
        longer = np.resize(rows, count)
        longer["iteration"] = np.arange(1, count + 1)
        for total in ("episodes", "steps", "seconds"):
            longer[total] = np.cumsum(np.resize(np.diff(rows[total], prepend=0), count))
        search = replace(state.search, iteration=count)
        extent = Extent().plus(longer.data)._replace(size=longer.nbytes)
        longer.tofile(run.path / layout.METRICS)
        (run.path / layout.CHECKPOINT).write_bytes(
            checkpoint.encode(replace(state, search=search, closing=None), extent)
        )
        html = statistics.median(timed("report", run.path) for _ in range(3))
        others = {
            form: timed("report", run.path, "--format", form) for form in ("csv", "tensorboard")
        }
        print(f"{count:,} iterations: report {html:.1f} s", end="")
        print("".join(f", {form} {seconds:.1f} s" for form, seconds in others.items()), flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (seeds, lanes, reports)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--score-episodes", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[args.part](Path(folder), args)


if __name__ == "__main__":
    main()
