"""Canter's whole training loop against its peers, in env steps a second.

    uv run --group peers benchmarks/speed.py [TASK...]

The machine's speed drifts, so each round measures everyone in turn, and ratios are taken within a
round. The tables give medians over the rounds.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

os.environ.setdefault("MUJOCO_GL", "disable")

import peers

import canter
from canter.jit.target import host

TASKS = [
    f"{name}-v5" for name in ["Swimmer", "Hopper", "HalfCheetah", "Walker2d", "Ant", "Humanoid"]
]
ONE_START = {"starts": 1, "episode_length": 1000}


class _MeasuredError(Exception):
    """Leaves the run before it is scored, which is no part of the loop."""


def training_speed(task: str, threads: int, seconds: float, seed: int, **settings: object) -> float:
    """A run with default settings from its start, with its evaluations and saves."""

    def stop_in_time(progress: canter.Progress) -> None:
        if progress.seconds > seconds:
            raise _MeasuredError(progress.steps / progress.seconds)

    with tempfile.TemporaryDirectory() as folder:
        options = {"out": Path(folder) / "run", "seed": seed, "steps": 10**12, **settings}
        try:
            canter.train(task, workers=threads, callback=stop_in_time, **options)
        except _MeasuredError as measured:
            return measured.args[0]
    raise RuntimeError("The run ended before it was measured.")


def make_vec_speed(task: str, threads: int, seconds: float) -> float:
    with closing(canter.make_vec(task, peers.ENVIRONMENTS, workers=threads)) as envs:
        envs.reset(seed=0)
        return peers.steps_per_second(envs.step, peers.random_actions(task), seconds)


def measure_round(task: str, threads: int, seconds: float, seed: int) -> dict[str, float]:
    brief = (task, threads, seconds / 5)
    contenders: dict[str, Callable[[], float]] = {
        "EnvPool": partial(peers.envpool_speed, *brief),
        "make_vec": partial(make_vec_speed, *brief),
        "mujoco.batch": partial(peers.mujoco_batch_speed, *brief),
        "Canter": partial(training_speed, task, threads, seconds, seed),
        "Gymnasium": partial(peers.gymnasium_speed, *brief),
    }
    if peers.has_sb3():
        contenders["sb3-contrib"] = partial(peers.sb3_speed, *brief)
        # The same search as the peer's.
        contenders["gymnasium engine"] = partial(
            training_speed, *brief, seed, engine="gymnasium", directions=8, top=4, **ONE_START
        )
    speeds = {name: measure() for name, measure in contenders.items()}
    ratios = {
        "Canter / fastest peer": speeds["Canter"] / max(speeds["EnvPool"], speeds["mujoco.batch"]),
        "Canter / EnvPool": speeds["Canter"] / speeds["EnvPool"],
        "make_vec / EnvPool": speeds["make_vec"] / speeds["EnvPool"],
    }
    if peers.has_sb3():
        ratios["gymnasium engine / sb3-contrib"] = (
            speeds["gymnasium engine"] / speeds["sb3-contrib"]
        )
    return speeds | ratios


def print_table(rows: dict[str, dict[str, float]], columns: list[str], style: str) -> None:
    print(f"\n| Task | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for task, row in rows.items():
        print(f"| {task} | {' | '.join(style.format(row[column]) for column in columns)} |")


def medians(rounds: list[dict[str, float]]) -> dict[str, float]:
    return {name: statistics.median(figures[name] for figures in rounds) for name in rounds[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=10, help="of training in each round")
    args = parser.parse_args()

    print(f"{host().cpu}, {host().vector_bits}-bit vectors, {args.threads} threads")
    rows = {
        task: medians(
            [measure_round(task, args.threads, args.seconds, seed) for seed in range(args.rounds)]
        )
        for task in args.tasks
    }
    columns = list(rows[args.tasks[0]])
    print_table(rows, [name for name in columns if "/" not in name], "{:,.0f}")
    print_table(rows, [name for name in columns if "/" in name], "{:.1f}x")


if __name__ == "__main__":
    main()
