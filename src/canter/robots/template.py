"""The text of a new task file: its values, each with a word on what it means."""

import textwrap
from typing import Any

import tomlkit

from canter.wording import printable

WIDTH = 100

COMMENTS = {
    "base": "the body that carries the IMU",
    "goal.kind": "walk (at speed), run (as fast as it can), stand, or reach (a point)",
    "goal.speed": "m/s along x",
    "goal.point": "in the world",
    "goal.spread": "each episode moves the point by up to this",
    "goal.body": "the body or site that is to reach it",
    "reward": "weights: goal and alive are earned at each step, and the rest are costs",
    "reward.goal": "1 at the goal, and 0 for doing nothing",
    "reward.alive": "1",
    "reward.gait": "the feet's distance from the heights of [gait], in lifts, mean square",
    "gait.lift": "how high a foot is to swing",
    "gait.feet": "when each swings, as a share of a stride",
    "reward.tilt": "1 - cos(tilt)",
    "reward.height": "metres from the start height",
    "reward.heading": "1 - cos(turn)",
    "reward.sideslip": "sideways speed, squared",
    "reward.bounce": "vertical speed, squared",
    "reward.wobble": "angular velocity, squared",
    "reward.posture": "the joints' distance from the start pose, mean square",
    "reward.effort": "torque, mean square",
    "reward.action_rate": "change of action, mean square",
    "episode.min_height": "it ends if the base sinks below this",
    "episode.max_tilt": "or tilts by more radians than this",
    "observation": "keep to what the robot senses; also linear_velocity, height, goal, last_action",
    "observation.clock": "seconds per stride; the policy also sees its sine and cosine",
    "control.mode": "position, torque, or model (the model's actuators as they are)",
    "control.period": "seconds between actions",
    "control.scale": "from the start pose to the target, for an action of 1",
    "control.stiffness": "N m/rad",
    "control.damping": "N m s/rad",
    "start.height": "of the base; leave it out to start on the floor",
    "start.position_noise": "each way, on each joint",
    "start.pose": "radians; other joints start as in the model",
    "randomize": "drawn for each episode",
    "randomize.mass": "factors on the model's values",
    "randomize.action_delay": "seconds",
    "randomize.sensor_noise": "each way, at each step",
}
_ORDER = "version model base goal reward gait episode observation control start randomize"


def render(values: dict[str, Any], source: str, changes: list[str]) -> str:
    lines = _comment(f"A Canter task for {source}. Its model is a copy, with these changes:")
    for change in changes:
        lines += _comment(change, bullet="- ")
    lines += ["", *_table({key: values[key] for key in _ORDER.split() if key in values}, "")]
    return "\n".join(lines) + "\n"


def _comment(text: str, bullet: str = "") -> list[str]:
    indents = {"initial_indent": f"# {bullet}", "subsequent_indent": f"# {' ' * len(bullet)}"}
    return textwrap.TextWrapper(WIDTH, **indents).wrap(printable(text))  # type: ignore[arg-type]


def _table(values: dict[str, Any], path: str) -> list[str]:
    """Its values, and then its tables. Every key and value is quoted by the TOML library."""
    lines, tables = [], []
    for key, value in values.items():
        dotted = f"{path}.{key}" if path else key
        note = f"  # {COMMENTS[dotted]}" if dotted in COMMENTS else ""
        if not isinstance(value, dict):
            lines.append(
                f"{tomlkit.key(key).as_string()} = {tomlkit.item(value).as_string()}{note}"
            )
        elif value:
            tables += ["", f"[{dotted}]{note}", *_table(value, dotted)]
    return lines + tables
