"""What a policy's numbers mean on the robot. None stands for whatever is not known."""

from dataclasses import dataclass
from typing import Literal, Self

from canter.spaces import Spaces

Range = tuple[float, float]


@dataclass(frozen=True)
class Drive:
    """What an action commands: `offset + scale * action`, in `unit`, at `joint`.

    A position or a speed is a target, which the joint follows with a torque or force of
    `kp * (target position - position) + kd * (target speed - speed)`.
    """

    mode: Literal["torque", "force", "position", "speed"] | None = None
    joint: str | None = None
    unit: str | None = None
    offset: float | None = None
    scale: float | None = None
    command_range: Range | None = None  # to which the command is then clipped
    kp: float | None = None
    kd: float | None = None
    effort_range: Range | None = None  # of the torque or force at the joint
    # The actuator as the model has it, which says something even where the mode is not known.
    gear: float | None = None
    gain: float | None = None
    control_range: Range | None = None


@dataclass(frozen=True)
class Clock:
    """Two inputs that the caller makes: the sine and cosine of 2 pi t / period."""

    period: float  # seconds
    sin: int  # indices into the observation
    cos: int


@dataclass(frozen=True)
class Interface:
    spaces: Spaces  # for its names
    units: tuple[str | None, ...]  # of each input
    drives: tuple[Drive | None, ...]  # of each output
    control_period: float | None = None  # seconds
    clock: Clock | None = None
    notes: tuple[str, ...] = ()  # warnings
    guide: tuple[str, ...] = ()  # what its inputs mean, where their names do not say

    @classmethod
    def unknown(cls, spaces: Spaces, reason: str) -> Self:
        note = f"Units, gains and the control period are not known: {reason}"
        return cls(spaces, (None,) * spaces.inputs, (None,) * spaces.outputs, notes=(note,))
