"""A task file as Gymnasium knows environments."""

from pathlib import Path

from gymnasium.envs.registration import EnvSpec

from canter.tasks.env import TaskEnv
from canter.tasks.taskfile.bundle import Bundle, read_task
from canter.tasks.taskfile.document import Changes
from canter.tasks.taskfile.task import Robot


def registration(path: Path, changes: Changes) -> EnvSpec:
    return EnvSpec(
        "canter/Robot-v1",
        entry_point=f"{__name__}:{make.__name__}",
        max_episode_steps=read_task(path, changes).steps,
        kwargs={"path": str(path), "changes": dict(changes)},
    )


def make(path: str, changes: Changes) -> TaskEnv:
    return TaskEnv(Robot.of(Bundle.read(Path(path), changes)))
