"""Robots that others wrote, from their files to a gait, with the task files left as they come.

    uv run benchmarks/custom_robots.py walk [ROBOT...] [--seeds N]
    uv run benchmarks/custom_robots.py speed [ROBOT...]

The machine's speed drifts, so each round of `speed` measures everyone in turn, and ratios are taken
within a round. Its table gives medians over the rounds.
"""

import argparse
import statistics
import tempfile
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
import peers
from mujoco.batch import Batch
from speed import medians, print_table, training_speed

import canter
from canter.tasks.stock import make_env

MODELS = {
    "a1": files("pybullet_data") / "a1/a1.urdf",
    "mini_cheetah": files("pybullet_data") / "mini_cheetah/mini_cheetah.urdf",
    "ant": files("gymnasium") / "envs/mujoco/assets/ant.xml",
    "quadruped": files("dm_control") / "suite/quadruped.xml",
    "terrier": Path(__file__).parents[1] / "examples/terrier.urdf",
}
WATCHED_EPISODES = 10
GENTLE = 0.2  # of the range of actions: about what a young search tries


def watch(run: canter.Run, seed: int) -> tuple[float, bool]:
    """The mean speed along x over a whole episode of the Gymnasium environment, and if it fell."""
    env = make_env(run.manifest.task)
    observation, _ = env.reset(seed=seed)
    fell = over = False
    while not (fell or over):
        observation, _, fell, over, _ = env.step(run.policy(observation))
    robot = env.unwrapped
    distance = robot.data.xpos[robot.task.rig.base, 0] - robot.task.rig.origin[0]
    return distance / robot.task.file.episode.seconds, fell


def walk(task: Path, seeds: int, threads: int) -> str:
    runs = [
        canter.train(task, out=task.with_suffix(f".{seed}"), seed=seed, videos=0, workers=threads)
        for seed in range(seeds)
    ]
    episodes = [watch(run, seed) for run in runs for seed in range(WATCHED_EPISODES)]
    speeds, falls = zip(*episodes, strict=True)
    cells = [
        runs[0].result.engine,
        f"{statistics.median(run.result.search_seconds for run in runs):.0f} s",
        f"{canter.make_env(task).unwrapped.task.file.goal.speed:g}",
        f"{statistics.median(speeds):.2f}",
        f"{min(speeds):.2f}",
        f"{sum(falls)} of {len(falls)}",
    ]
    return f"| {task.stem} | {' | '.join(cells)} |"


def bare_speed(task: Path, threads: int, seconds: float) -> float:
    """`mujoco.batch` only stepping the robot on its feet: no policy, task or randomising."""
    robot = canter.make_env(task).unwrapped.task
    batch, motors = Batch(robot.model, peers.ENVIRONMENTS, threads), robot.rig.motors
    batch.qpos = robot.rig.qpos
    actions = np.random.default_rng(0).uniform(-GENTLE, GENTLE, (50, *batch.ctrl.shape))

    def step(ctrl: np.ndarray) -> None:
        batch.ctrl = ctrl
        batch.step(nstep=robot.frame_skip)

    return peers.steps_per_second(step, motors.offset + motors.scale * actions, seconds)


def speed_round(task: Path, threads: int, seconds: float, seed: int) -> dict[str, float]:
    training = partial(training_speed, str(task), threads, seconds, seed)
    lanes, before = training(engine="lanes"), bare_speed(task, threads, seconds / 2)
    batched, after = training(engine="mujoco"), bare_speed(task, threads, seconds / 2)
    bare = (before + after) / 2
    speeds = {"mujoco.batch": bare, "mujoco engine": batched, "lanes": lanes}
    return speeds | {"mujoco engine / bare": batched / bare, "lanes / bare": lanes / bare}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["walk", "speed"])
    parser.add_argument("robots", nargs="*", default=["a1"], metavar="|".join(MODELS))
    parser.add_argument("--seeds", type=int, default=5, help="or rounds")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=8, help="of training in each round")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        tasks = [Path(folder, f"{name}.toml") for name in args.robots]
        for task in tasks:
            canter.new_task(MODELS[task.stem], task)
        if args.what == "walk":
            print("| Robot | Engine | Search | Goal, m/s | Median | Slowest | Falls |")
            for task in tasks:
                print(walk(task, args.seeds, args.threads), flush=True)
            return
        rounds = [(args.threads, args.seconds, seed) for seed in range(args.seeds)]
        rows = {task.stem: medians([speed_round(task, *r) for r in rounds]) for task in tasks}
    columns = list(rows[args.robots[0]])
    print_table(rows, [name for name in columns if "/" not in name], "{:,.0f}")
    print_table(rows, [name for name in columns if "/" in name], "{:.2f}x")


if __name__ == "__main__":
    main()
