"""Compile time, start-up time, use of two cores, and peak memory. Linux and macOS only.

uv run benchmarks/resources.py [startup] [threads] [memory]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import TASKS, print_table, training_speed

ROUNDS = 3

# The loop's first callback comes after the zero policy's evaluation and one whole iteration, and
# the time that those took is taken off.
TRAIN = """
import resource, sys, time, canter

def report(progress):
    if progress.iteration in marks:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(time.time() - progress.seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))
    if progress.iteration == marks[-1]:
        sys.exit()

task, out, length, *marks = sys.argv[1:3] + [int(number) for number in sys.argv[3:]]
canter.train(task, out=out, workers=2, starts=1, episode_length=length, steps="9G", callback=report)
"""


def train_until(task: str, home: str, length: int, *iterations: int) -> list[tuple[float, float]]:
    """In a new process. At each iteration: seconds until the loop began, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = (task, Path(folder) / "run", length, *iterations)
        command = [sys.executable, "-c", TRAIN, *map(str, arguments)]
        start = time.time()
        lines = subprocess.check_output(command, env=os.environ | {"CANTER_HOME": home}, text=True)
    return [(float(a) - start, float(b)) for a, b in map(str.split, lines.splitlines())]


def startup() -> None:
    rows = {}
    for task in TASKS:
        pairs = []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as home:
                pairs.append([train_until(task, home, 1000, 1)[0][0] for _ in ("cold", "warm")])
        cold, warm = map(statistics.median, zip(*pairs, strict=True))
        rows[task] = {"Compile and check": cold - warm, "Start with a warm cache": warm}
    print_table(rows, list(rows[TASKS[0]]), "{:.1f} s")


def threads() -> None:
    """Both play the same iterations, so one thread gets twice the time."""
    rows = {}
    for task in TASKS:
        ratios = [
            training_speed(task, 2, 2, seed, starts=1) / training_speed(task, 1, 4, seed, starts=1)
            for seed in range(ROUNDS)
        ]
        rows[task] = {"Two threads / one": statistics.median(ratios)}
    print_table(rows, ["Two threads / one"], "{:.2f}x")


def memory() -> None:
    """Memory could grow with the iterations but not their length, so episodes are cut short."""
    iterations = (400, 4000)
    with tempfile.TemporaryDirectory() as home:
        marks = train_until("Humanoid-v5", home, 1, *iterations)
    for count, (_, peak) in zip(iterations, marks, strict=True):
        print(f"Humanoid-v5: peak of {peak:.0f} MB after {count} iterations, compiling included")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (startup, threads, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
