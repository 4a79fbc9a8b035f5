"""What a policy can be given to see, with the name and the unit of each number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from canter.tasks.taskfile import anatomy
from canter.tasks.taskfile.moment import Moment
from canter.tasks.taskfile.rig import Rig


@dataclass(frozen=True)
class Input:
    sense: str  # one of the task file's, or clock
    name: str
    unit: str  # "1" for a pure number


def sensed(rig: Rig) -> list[str]:
    """In the order of the observation."""
    observation = rig.file.observation
    return [*observation.senses, *(["clock"] if observation.clock else [])]


READINGS: dict[str, Callable[[Moment], Any]] = {
    "gravity": lambda now: -now.axes[2],
    "angular_velocity": lambda now: now.in_base_axes(now.spin),
    "heading": lambda now: now.heading,
    "joint_positions": lambda now: now.joint_positions,
    "joint_velocities": lambda now: now.data.qvel[now.rig.qvel_places],
    "linear_velocity": lambda now: now.in_base_axes(now.velocity),
    "height": lambda now: now.position[2:],
    "goal": lambda now: now.in_base_axes(now.to_goal),
    "last_action": lambda now: now.last_action,
    "clock": lambda now: now.clock,
}


def inputs(rig: Rig) -> list[Input]:
    model, names = rig.model, anatomy.names(rig.model, "joint")
    joints = [(names[joint], model.jnt_type[joint] == anatomy.HINGE) for joint in rig.joints]

    def triple(stem: str, unit: str) -> list[tuple[str, str]]:
        return [(f"{stem} {axis}", unit) for axis in "xyz"]

    labels = {
        "gravity": triple("gravity", "1"),
        "angular_velocity": triple("angular velocity", "rad/s"),
        "heading": [("heading sin", "1"), ("heading cos", "1")],
        "joint_positions": [
            (f"{name} angle", "rad") if turns else (f"{name} position", "m")
            for name, turns in joints
        ],
        "joint_velocities": [
            (f"{name} speed", "rad/s" if turns else "m/s") for name, turns in joints
        ],
        "linear_velocity": triple("linear velocity", "m/s"),
        "height": [("height", "m")],
        "goal": triple("goal", "m"),
        "last_action": [(f"{name} last action", "1") for name in anatomy.names(model, "actuator")],
        "clock": [("clock sin", "1"), ("clock cos", "1")],
    }
    return [Input(sense, *label) for sense in sensed(rig) for label in labels[sense]]
