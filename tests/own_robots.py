"""Tasks for tests: a three-legged oddity that uses every key, and the manual's examples."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import canter
from canter.jit import ops
from canter.tasks import draws

ROVER = Path(__file__).parent / "task_files" / "version-1" / "rover.toml"
TERRIER = Path(__file__).parents[1] / "examples" / "terrier.urdf"

UNRANDOMIZED = {
    **{f"randomize.{name}": 1 for name in ("mass", "friction", "strength")},
    "randomize.action_delay": 0,
    "randomize.sensor_noise": None,
}
ENDLESS = {"episode.min_height": None, "episode.max_tilt": None}


def rover_in(folder, old="", new=""):
    """A copy, with one replacement in its model."""
    folder.mkdir(exist_ok=True)
    model = ROVER.with_suffix(".xml").read_text()
    assert old in model
    (folder / "rover.xml").write_text(model.replace(old, new))
    return Path(shutil.copy(ROVER, folder))


def rover_env(changes=None):
    return canter.make_env(ROVER, UNRANDOMIZED | (changes or {})).unwrapped


@dataclass(frozen=True, kw_only=True)
class Lift(canter.Task):
    """The manual's example."""

    goal: float = 0.5

    def reset(self, seeds):
        return 0.1 * draws.uniform(seeds, self.model.nq + self.model.nv)

    def observe(self, data):
        return [*data.qpos, *data.qvel]

    def reward(self, data, action, speed):
        return ops.exp(-abs(data.qpos[0] - self.goal)) - 0.01 * ops.sum_of_squares(action)

    def terminated(self, data):
        return abs(data.qpos[0]) > 2


class Branching(Lift):
    def reward(self, data, action, speed):
        return 1.0 if data.qpos[0] > 0 else 0.0
