"""Every key of a task file, with its limits and its default.

Files that users have written rely on these, so a key's meaning and default never change within a
version. Units are metres, seconds, radians and newtons.
"""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

FORMAT_VERSION = 1
MOST_DELAYED_STEPS = 10
MOST_STEPS = 1_000_000

T = TypeVar("T")


def _no_switch(value: Any) -> Any:
    if isinstance(value, bool):  # pydantic would take it for 0 or 1
        raise ValueError("should be a number")
    return value


def _word(value: Any) -> Any:
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


def _both_ends(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) != 2:
        raise ValueError("should be one number, or a range such as [0.8, 1.2]")
    return value if isinstance(value, list | tuple) else (value, value)


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("should give its lower end first")
    return ends


Number = Annotated[float, Field(ge=-1e6, le=1e6), BeforeValidator(_no_switch)]
Amount = Annotated[float, Field(ge=0, le=1e6), BeforeValidator(_no_switch)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6), BeforeValidator(_no_switch)]
Factor = Annotated[float, Field(ge=0.01, le=100), BeforeValidator(_no_switch)]
Span = Annotated[tuple[T, T], BeforeValidator(_both_ends), AfterValidator(_rising)]
Word = Annotated[T, BeforeValidator(_word)]

Sense = Literal[
    "gravity",
    "angular_velocity",
    "heading",
    "joint_positions",
    "joint_velocities",
    "linear_velocity",
    "height",
    "goal",
    "last_action",
]
GoalKind = Literal["walk", "run", "stand", "reach"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Goal(Section):
    kind: Word[GoalKind]
    speed: Number | None = None  # of a walk
    point: Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)] | None = None
    spread: Amount = 0.0  # of the point, each way along each of its axes
    body: str | None = None  # the body or site that is to reach it; else the base

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if self.kind == "walk" and not abs(self.speed or 0) >= 1e-6:
            raise ValueError("a walk needs a speed other than 0, such as speed = 0.5")
        if self.kind == "reach" and not self.point:
            raise ValueError("to reach, give a point, such as point = [2, 1]")
        return self


class Reward(Section):
    """Weights. The first two terms are earned, and the others are costs."""

    goal: Number = 1.0
    alive: Number = 0.0
    gait: Number = 0.0
    tilt: Number = 0.0
    height: Number = 0.0
    heading: Number = 0.0
    sideslip: Number = 0.0
    bounce: Number = 0.0
    wobble: Number = 0.0
    posture: Number = 0.0
    effort: Number = 0.0
    action_rate: Number = 0.0


class Gait(Section):
    lift: Positive = 0.05  # of a foot in mid-swing
    feet: dict[str, Number] = {}  # bodies or sites, each with its lag as a share of a stride


class Episode(Section):
    seconds: Positive = 10.0
    min_height: Number | None = None
    max_tilt: Annotated[float, Field(gt=0, le=3.1416), BeforeValidator(_no_switch)] | None = None


class Observation(Section):
    senses: Annotated[tuple[Word[Sense], ...], Field(min_length=1)] = (
        "gravity",
        "angular_velocity",
        "joint_positions",
        "joint_velocities",
    )
    clock: Positive | None = None  # its period

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        if twice := [sense for sense in self.senses if self.senses.count(sense) > 1]:
            raise ValueError(f"senses names {twice[0]} twice; keep one")
        return self


class Control(Section):
    mode: Word[Literal["position", "torque", "model"]] = "model"
    period: Positive = 0.02
    # Each of these is the same for every actuator, or a table by their names.
    scale: Amount | dict[str, Amount] = 0.5  # from the start pose to the target, for an action of 1
    stiffness: Positive | dict[str, Positive] | None = None
    damping: Amount | dict[str, Amount] | None = None


class Start(Section):
    height: Number | None = None  # of the base; else so that the robot just touches the floor
    pose: dict[str, Number] = {}
    position_noise: Amount = 0.0
    velocity_noise: Amount = 0.0


class Randomize(Section):
    mass: Span[Factor] = (1.0, 1.0)
    friction: Span[Factor] = (1.0, 1.0)
    strength: Span[Factor] = (1.0, 1.0)
    action_delay: Span[Amount] = (0.0, 0.0)
    sensor_noise: dict[Word[Sense], Amount] = {}


class TaskFile(Section):
    version: Annotated[int, Field(ge=1, le=FORMAT_VERSION), BeforeValidator(_no_switch)]
    model: str = Field(min_length=1, repr=False)  # a copy elsewhere is the same task
    base: str | None = None
    goal: Goal
    reward: Reward = Reward()
    gait: Gait = Gait()
    episode: Episode = Episode()
    observation: Observation = Observation()
    control: Control = Control()
    start: Start = Start()
    randomize: Randomize = Randomize()

    @property
    def steps(self) -> int:
        return max(round(self.episode.seconds / self.control.period), 1)

    @model_validator(mode="after")
    def _fits_the_period(self) -> Self:
        period = self.control.period
        if self.steps > MOST_STEPS:
            raise ValueError(
                f"episode.seconds is over {MOST_STEPS:,} times control.period; shorten the episode"
            )
        if self.randomize.action_delay[1] > MOST_DELAYED_STEPS * period:
            raise ValueError(
                f"randomize.action_delay is in seconds, and at most {MOST_DELAYED_STEPS} times "
                f"control.period: {MOST_DELAYED_STEPS * period:g}"
            )
        if self.observation.clock and self.observation.clock <= 2 * period:
            raise ValueError("observation.clock should be over twice control.period")
        return self

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        if self.reward.gait and not (self.gait.feet and self.observation.clock):
            raise ValueError("reward.gait needs gait.feet and observation.clock; or set it to 0")
        if "goal" in self.observation.senses and not self.goal.point:
            raise ValueError("observation.senses has goal, but there is no goal.point to sense")
        return self
