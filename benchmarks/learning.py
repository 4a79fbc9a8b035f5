"""How reliably, and how well, the default search learns.

    uv run benchmarks/learning.py reliability|ceiling|families|sizes|ablation [TASK...]

Runs stay in the folder `--out`, so a benchmark that was cut short goes on where it was. These
use seeds from 0 up: tune presets on others.
"""

import argparse
import math
import statistics
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import canter
from canter.engines.base import Batch
from canter.engines.lanes import LanesEngine
from canter.home import core_count
from canter.runs.documents import Result
from canter.search.randomness import Stream, episode_seeds
from canter.tasks.presets import PRESETS

RELIABILITY_SEEDS = {
    "Swimmer": 20,
    "Hopper": 20,
    "HalfCheetah": 20,
    "Walker2d": 20,
    "Ant": 10,
    "Humanoid": 3,
}
# The strongest published ARS policies that we know. There is none for Humanoid-v5.
CEILINGS = {"Swimmer": 355, "Hopper": 3500, "HalfCheetah": 6400, "Walker2d": 9600, "Ant": 5100}
WITHOUT_PRESETS = ["Reacher", "walker-stand"]
ABLATION_STEPS = {"Hopper": 4_000_000, "HalfCheetah": 4_000_000, "Walker2d": 20_000_000}
ABLATION_SEEDS = 7
BRS_RATES = (1e-3, 1e-4, 1e-5)


@dataclass(frozen=True)
class Bench:
    folder: Path
    workers: int

    def finished(self, task: str, seed: int, **stops: Any) -> Result:
        """Of a run with default settings."""
        path = self.folder / f"{task}-{seed}"
        if (path / "run.json").exists():
            return canter.resume(path, workers=self.workers, **stops).result
        options = {"seed": seed, "out": path, "workers": self.workers, "videos": 0}
        return canter.train(task, **options, **stops).result


def reliability(bench: Bench, tasks: list[str]) -> Iterator[Iterable[object]]:
    yield "Task", "Threshold", "Confirmed", "Median steps", "Most", "Median time", "Lowest score"
    for task in tasks or RELIABILITY_SEEDS:
        threshold = PRESETS[task].threshold
        seeds = range(RELIABILITY_SEEDS[task])
        results = [bench.finished(task, seed, target=threshold) for seed in seeds]
        steps = [r.steps / 1e6 if r.stopped == "target" else math.inf for r in results]
        yield (
            task,
            threshold,
            f"{sum(map(math.isfinite, steps))} of {len(steps)}",
            f"{statistics.median(steps):.1f}M",
            f"{max(steps):.1f}M",
            f"{statistics.median(r.search_seconds for r in results):.0f} s",
            f"{min(r.score for r in results):.0f}",
        )


def ceiling(bench: Bench, tasks: list[str]) -> Iterator[Iterable[object]]:
    """Ten minutes a seed, less if the figure is confirmed sooner. Humanoid gets thirty, once."""
    yield "Task", "To pass", "Median score", "Scores", "Search times"
    for task in tasks or [*CEILINGS, "Humanoid"]:
        if task in CEILINGS:
            stops = {"time": "10m", "target": CEILINGS[task]}
            results = [bench.finished(task, seed, **stops) for seed in range(3)]
        else:
            results = [bench.finished(task, 0, time="30m")]
        yield (
            task,
            CEILINGS.get(task, ""),
            f"{statistics.median(r.score for r in results):.0f}",
            ", ".join(f"{r.score:.0f}" for r in results),
            ", ".join(f"{r.search_seconds:.0f} s" for r in results),
        )


def families(bench: Bench, tasks: list[str]) -> Iterator[Iterable[object]]:
    """One default run of each task that the paper lacks."""
    yield "Task", "Steps", "Search time", "Score", "Standard deviation"
    for task in tasks or [name for name, preset in PRESETS.items() if preset.threshold is None]:
        result = bench.finished(task, 0, steps=PRESETS[task].steps)
        yield (
            result.task,
            f"{result.steps / 1e6:.1f}M",
            f"{result.search_seconds:.0f} s",
            f"{result.score:.1f}",
            f"{result.score_std:.1f}",
        )


def sizes(bench: Bench, tasks: list[str]) -> Iterator[Iterable[object]]:
    """One run of each of some tasks whose settings come from their sizes alone."""
    yield "Task", "Steps", "Search time", "Zero action", "Score"
    for task in tasks or WITHOUT_PRESETS:
        result = bench.finished(task, 0)
        zero = bench.folder / f"{task}-0" / "milestones" / "iteration-000000.npz"
        idle = canter.evaluate(zero, episodes=20, workers=bench.workers).mean
        totals = f"{result.steps / 1e6:.1f}M", f"{result.search_seconds:.0f} s"
        yield result.task, *totals, f"{idle:.1f}", f"{result.score:.1f}"


def ablation(bench: Bench, tasks: list[str]) -> Iterator[Iterable[object]]:
    """Each row adds one thing to the row above: the median score, and the range over the seeds."""
    columns = {}
    for task in tasks or ABLATION_STEPS:
        columns[task] = {}
        for label, settings in _ladder(bench, task).items():
            scores = [_lanes_score(bench, task, seed, settings) for seed in range(ABLATION_SEEDS)]
            low, median, high = np.percentile(scores, [0, 50, 100])
            columns[task][label] = f"{median:.0f} ({low:.0f} to {high:.0f})"
    yield "Search", *(f"{task}, {ABLATION_STEPS[task] / 1e6:.0f}M steps" for task in columns)
    for label in next(iter(columns.values())):
        yield label, *(column[label] for column in columns.values())


def _ladder(bench: Bench, task: str) -> dict[str, dict[str, Any]]:
    ours = PRESETS[task].default
    tuned = {name: getattr(ours, name) for name in ("learning_rate", "noise", "directions", "top")}
    # The paper gives BRS no learning rate, and one for V2 is far too high for undivided returns.
    rate = max(
        BRS_RATES,
        key=lambda rate: _lanes_score(bench, task, 100, {"variant": "brs", "learning_rate": rate}),
    )
    return {
        "BRS": {"variant": "brs", "learning_rate": rate},
        "V1: divide by the spread": {"variant": "v1"},
        "V2: normalise": {"variant": "v2"},
        "V2-t: keep the top": {"variant": "v2-t"},
        "Canter's tuning": {"variant": "v2-t", **tuned},
        "Shared resets": {"starts": 1, "top": ours.top, "episode_length": 1000},
        "Warm-up": {"starts": 1},
        "Racing: the default": {},
    }


class _SpentError(Exception):
    """Leaves a run before its score on stock Gymnasium, which would outlast the search."""


def _lanes_score(bench: Bench, task: str, seed: int, settings: dict[str, Any]) -> float:
    """The best policy's mean over 100 fresh episodes on lanes."""

    def leave_when_spent(progress: canter.Progress) -> None:
        if progress.fraction == 1:
            raise _SpentError

    path = bench.folder / "-".join(map(str, [task, seed, *settings.values()]))
    if not path.exists():
        options = {"seed": seed, "out": path, "steps": ABLATION_STEPS[task], **settings}
        with suppress(_SpentError):
            canter.train(task, workers=bench.workers, callback=leave_when_spent, **options)
    run, seeds = canter.Run(path), episode_seeds(seed, Stream.SCORE, 100)
    weights = np.tile(run.policy.weights, (len(seeds), 1))
    with closing(LanesEngine(run.manifest.task, bench.workers)) as engine:
        played = engine.play(Batch(weights, run.policy.mean, run.policy.scale, seeds, 1000))
    return float(played.returns.mean())


def main() -> None:
    tables = {table.__name__: table for table in (reliability, ceiling, families, sizes, ablation)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=tables)
    parser.add_argument("tasks", nargs="*", help="names of presets, such as Hopper")
    parser.add_argument("--out", type=Path, default=Path("runs/learning"))
    parser.add_argument("--workers", type=int, default=core_count())
    args = parser.parse_args()

    bench = Bench(args.out / args.table, args.workers)
    for index, row in enumerate(tables[args.table](bench, args.tasks)):
        cells = list(map(str, row))
        print(f"| {' | '.join(cells)} |", flush=True)
        if index == 0:
            print("|---|" + "--:|" * (len(cells) - 1))


if __name__ == "__main__":
    main()
