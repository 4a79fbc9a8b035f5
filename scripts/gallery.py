"""Regenerate the gallery's facts and pictures. It needs Linux and every extra.

uv run scripts/gallery.py measure [NAME ...]   # gallery.json
"""

import argparse
import json
import os
import tomllib
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import canter
from canter.engines.gymnasium.episode import play_episode
from canter.policy import Policy
from canter.settings.model import SCORE_EPISODES, Settings
from canter.tasks import names
from canter.tasks.labels import labelled_spaces
from canter.tasks.stock import TaskSpec, episode_length, make_env
from canter.video.filming import DEFAULT_SECONDS
from canter.video.jobs import Clip, Take
from canter.video.mp4 import frame_count, read_mp4
from canter.video.studio import Studio

ROOT = Path(__file__).parents[1]
WORDS = ROOT / "src/canter/tasks/gallery.toml"
FACTS = WORDS.with_suffix(".json")

STOCK_SECONDS = 0.5  # of CPU time, over which a stock step is timed
SAMPLE_SECONDS = 1.0  # of video, over which a frame is timed


def task_of(name: str) -> TaskSpec:
    return names.resolve(names.identify(name)[0], {})[0]


def cpu_seconds(process: int) -> float:
    """Of a process and its descendants, living or not. Other work on the machine adds nothing."""
    folder = Path(f"/proc/{process}")
    ticks = folder.joinpath("stat").read_text().rpartition(")")[2].split()[11:15]
    total = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    for listing in folder.glob("task/*/children"):
        with suppress(FileNotFoundError):  # threads come and go
            total += sum(cpu_seconds(int(child)) for child in listing.read_text().split())
    return total


def time_run(task: TaskSpec, window: float, folder: Path) -> tuple[Policy, float, float]:
    """A short run's policy, its steps a second, and its seconds from the search to the end."""
    marks: list[tuple[int, float]] = []

    def mark(progress: canter.Progress) -> bool:
        marks.append((progress.steps, cpu_seconds(os.getpid())))
        return marks[-1][1] - marks[0][1] >= window

    run = canter.train(task.id, out=folder, workers=1, videos=0, score_episodes=2, callback=mark)
    # From the end of the first iteration, which has paid for compiling and for starting workers.
    (first_steps, began), (steps, ended) = marks[0], marks[-1]
    return run.policy, (steps - first_steps) / (ended - began), cpu_seconds(os.getpid()) - ended


def time_stock_step(task: TaskSpec, policy: Policy) -> float:
    parts = policy.spaces, policy.weights, policy.mean, policy.scale
    with closing(make_env(task)) as env:
        env.reset(seed=0)  # PyBullet loads its models here
        steps, began = 0, process_time()
        while process_time() - began < STOCK_SECONDS:
            episode = play_episode(
                env, *parts, seed=steps, episode_length=episode_length(task), network=policy.network
            )
            steps += episode.length
        return (process_time() - began) / steps


def time_videos(task: TaskSpec, policy: Policy, folder: Path) -> float:
    """Drawing and encoding a run's clips, had the robot stayed up throughout."""
    studio, path = Studio(task, lambda: None), folder / "clip.mp4"

    def shoot(seconds: float) -> tuple[float, int]:
        began = process_time()
        studio.play(Clip(path, Take(policy, 0), 0, 200, seconds))
        return process_time() - began, sum(1 for _ in read_mp4(path))

    shoot(0)  # for its imports
    (setup, _), (sample, frames) = shoot(0), shoot(SAMPLE_SECONDS)
    frame = max(sample - setup, 0) / max(frames - 1, 1)
    return Settings.videos * (setup + frame * frame_count(DEFAULT_SECONDS))


def facts_of(name: str, window: float) -> dict[str, Any]:
    task = task_of(name)
    with closing(make_env(task)) as env:
        spaces = labelled_spaces(task, env)
    boot = cpu_seconds(os.getpid())  # the filming process starts as this one did
    with TemporaryDirectory() as scratch:
        policy, speed, ending = time_run(task, window, Path(scratch, "run"))
        videos = time_videos(task, policy, Path(scratch))
    length = episode_length(task)
    episodes = (SCORE_EPISODES + Settings.videos) * length * time_stock_step(task, policy)
    return {
        "steps_per_second": float(f"{speed:.2g}"),
        "finishing_seconds": float(f"{ending + episodes + boot + videos:.2g}"),
        "episode_length": length,
        "spaces": spaces.to_json(),
    }


def measure(chosen: Sequence[str], everything: Sequence[str], window: float) -> None:
    facts = json.loads(FACTS.read_bytes()) if FACTS.exists() else {}
    for name in chosen:
        # A new process each, so that every task pays for its imports as a real run does.
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            new = facts[name] = pool.submit(facts_of, name, window).result()
        speed, seconds = new["steps_per_second"], new["finishing_seconds"]
        print(f"{name}: {speed:,.0f} steps a second, {seconds:g} s to finish", flush=True)
    lines = (
        f'"{name}":{json.dumps(facts[name], separators=(",", ":"))}'
        for name in everything
        if name in facts
    )
    FACTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    families = tomllib.loads(WORDS.read_text(encoding="utf-8")).values()
    everything = [name for family in families for name in family]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["measure"])
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every task")
    parser.add_argument("--window", type=float, default=8, help="CPU seconds of each search")
    given = parser.parse_args()
    if unknown := set(given.names) - set(everything):
        parser.error(f"{', '.join(sorted(unknown))}: not among {', '.join(everything)}")
    measure(given.names or everything, everything, given.window)


if __name__ == "__main__":
    main()
