"""Search settings that are known to work, by task."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    learning_rate: float
    noise: float
    directions: int
    top: int


@dataclass(frozen=True)
class Preset:
    default: Tuning  # for Canter's own search; sized to fill the lanes of two cores
    steps: int  # the budget when no stop is given
    paper: Tuning | None = None  # for a named variant, if the paper has the task
    alive_shift: float = 0.0
    threshold: float | None = None  # Table 1 of Mania, Guy and Recht (2018)
    normalize: bool = True  # whether the default search normalises observations


# Keyed by Gymnasium's name, without the version.
PRESETS = {
    "InvertedPendulum": Preset(default=Tuning(0.1, 0.5, 32, 16), steps=1_000_000),
    "InvertedDoublePendulum": Preset(default=Tuning(0.02, 0.02, 32, 16), steps=10_000_000),
    "Swimmer": Preset(
        default=Tuning(0.15, 0.15, 32, 8),
        paper=Tuning(0.02, 0.01, 1, 1),
        steps=10_000_000,
        threshold=325,
        normalize=False,
    ),
    "Hopper": Preset(
        default=Tuning(0.02, 0.025, 64, 16),
        paper=Tuning(0.01, 0.025, 8, 4),
        steps=20_000_000,
        alive_shift=1.0,
        threshold=3120,
    ),
    "HalfCheetah": Preset(
        default=Tuning(0.03, 0.05, 64, 16),
        paper=Tuning(0.02, 0.03, 32, 4),
        steps=40_000_000,
        threshold=3430,
    ),
    "Walker2d": Preset(
        default=Tuning(0.03, 0.02, 128, 16),
        paper=Tuning(0.03, 0.025, 40, 30),
        steps=60_000_000,
        alive_shift=1.0,
        threshold=4390,
    ),
    "Ant": Preset(
        default=Tuning(0.02, 0.02, 128, 32),
        paper=Tuning(0.015, 0.025, 60, 20),
        steps=40_000_000,
        alive_shift=1.0,
        threshold=3580,
    ),
    "HumanoidStandup": Preset(default=Tuning(0.02, 0.02, 64, 32), steps=10_000_000),
    "Humanoid": Preset(
        default=Tuning(0.02, 0.0075, 224, 224),
        paper=Tuning(0.02, 0.0075, 230, 230),
        steps=100_000_000,
        alive_shift=5.0,
        threshold=6000,
    ),
}
