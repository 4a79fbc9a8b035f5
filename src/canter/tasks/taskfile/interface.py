"""What it takes to wire a task file's policy to the real robot."""

import math
from dataclasses import dataclass

from canter.tasks.taskfile import anatomy, motors, senses
from canter.tasks.taskfile.rig import Rig


@dataclass(frozen=True)
class Output:
    """An action a, from -1 to 1, commands `clip(offset + scale * a, low, high)`, in `unit`.

    Under position control the joint then gets `stiffness * (command - position) - damping *
    velocity`, within plus and minus `effort`. None stands for no limit, or for no such thing.
    Where the limit differs by direction, `effort` is the larger, and the `forcerange` in the rig's
    model has both.
    """

    name: str
    joint: str | None
    unit: str
    offset: float
    scale: float
    low: float | None
    high: float | None
    stiffness: float | None
    damping: float | None
    effort: float | None


@dataclass(frozen=True)
class Interface:
    mode: str  # position, torque, or model: the model's own ctrl
    control_period: float  # seconds
    clock_period: float | None  # its inputs are the sine and cosine of 2 pi time / clock_period
    base: str  # the body whose axes the inputs are in
    inputs: list[senses.Input]
    outputs: list[Output]


def interface_of(rig: Rig) -> Interface:
    return Interface(
        rig.file.control.mode,
        rig.file.control.period,
        rig.file.observation.clock,
        anatomy.names(rig.model, "body")[rig.base],
        senses.inputs(rig),
        [_output(rig, index) for index in range(rig.outputs)],
    )


def _output(rig: Rig, index: int) -> Output:
    model, mode = rig.model, rig.file.control.mode
    joint = anatomy.driven_joint(model, index) if model.nactuator == model.nu else None
    turns = joint is not None and model.jnt_type[joint] == anatomy.HINGE
    units = {"position": ("m", "rad"), "torque": ("N", "N m"), "model": ("ctrl", "ctrl")}
    limits = model.actuator_ctrlrange[index].tolist()
    low, high = limits if model.actuator_ctrllimited[index] else (None, None)
    is_servo = mode == "position"
    stiffness, damping = motors.servo_gains(model)[index].tolist() if is_servo else (None, None)
    effort = float(rig.motors.effort[index])
    return Output(
        name=anatomy.names(model, "actuator")[index],
        joint=None if joint is None else anatomy.names(model, "joint")[joint],
        unit=units[mode][int(turns)],
        offset=float(rig.motors.offset[index]),
        scale=float(rig.motors.scale[index]),
        low=low,
        high=high,
        stiffness=stiffness,
        damping=damping,
        effort=effort if math.isfinite(effort) else None,
    )
