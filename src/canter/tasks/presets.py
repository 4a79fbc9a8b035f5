"""Search settings that are known to work, by task."""

import math
from dataclasses import KW_ONLY, dataclass, replace

from canter.network import Network
from canter.spaces import Box, Spaces


@dataclass(frozen=True)
class Tuning:
    """The settings of the same names. With only the first four, it is a search of the paper's."""

    learning_rate: float
    noise: float
    directions: int
    top: int
    _: KW_ONLY
    final_top: int | None = None
    first_length: int | None = None
    warmup: int = 100
    decay: int = 0
    starts: int = 1
    heat: int = 10
    reward_floor: float | None = None
    end_on_fall: bool | None = None
    inputs: tuple[int, int] | None = None  # so many, if the observation has the second number
    hidden: int = 0
    bias: bool = False


@dataclass(frozen=True)
class Preset:
    default: Tuning  # for Canter's own search; on lanes, sized to fill two cores
    steps: int  # the budget when no stop is given
    paper: Tuning | None = None  # for a named variant, if the paper has the task
    alive_bonus: float = 0.0  # per step, which the search takes off
    threshold: float | None = None  # Table 1 of Mania, Guy and Recht (2018)
    solved: float | None = None  # a good score, for a task that the paper lacks
    normalize: bool = True  # whether the default search normalises observations

    @property
    def goal(self) -> float | None:
        return self.solved if self.threshold is None else self.threshold


def from_sizes(spaces: Spaces, network: Network, is_compiled: bool) -> Preset:
    """For a task with no preset. The tuned ones roughly follow these rules."""
    weights = network.size(spaces)
    reach = spaces.actions.reach if isinstance(spaces.actions, Box) else 1.0
    # Normalised inputs add up as the root of their number. This moves actions by a fair share.
    noise = float(f"{0.4 * reach / math.sqrt(spaces.inputs):.2g}")
    directions = 8 * min(max(round(math.sqrt(weights) / 2.5), 2), 16)
    # Where the reset decides much of the return, the top few directions are only the lucky ones.
    tuning = Tuning(noise, noise, directions, directions // 2, final_top=directions)
    millions = min(max(round(weights / 50), 1), 10) * (30 if is_compiled else 1)
    return Preset(tuning, steps=1_000_000 * millions)


def for_robot(spaces: Spaces, is_compiled: bool) -> Preset:
    """For a task file. Its actions run from -1 to 1, and small ones already move a stiff servo."""
    noise = float(f"{0.12 / math.sqrt(spaces.inputs):.2g}")
    rate = float(f"{(0.6 if is_compiled else 0.8) * noise:.2g}")
    if not is_compiled:
        # Many short episodes learn as much for their steps, and hide the cost of Python in each.
        tuning = Tuning(rate, noise, 128, 32, first_length=60, warmup=2000, bias=True)
        return Preset(tuning, steps=4_000_000)
    tuning = Tuning(rate, noise, 64, 16, final_top=32, first_length=100, warmup=200, bias=True)
    return Preset(replace(tuning, decay=150, starts=4, heat=25), steps=30_000_000)


_BEYOND_STANDING = 1200  # a PyBullet walker earns up to 1000 without moving

# Keyed by Gymnasium's name, without the version.
PRESETS = {
    "InvertedPendulum": Preset(default=Tuning(0.1, 0.5, 32, 16), steps=1_000_000, solved=1000),
    "InvertedDoublePendulum": Preset(
        default=Tuning(0.02, 0.02, 32, 16, final_top=32), steps=10_000_000, solved=9100
    ),
    "Swimmer": Preset(
        default=Tuning(0.15, 0.15, 32, 8),
        paper=Tuning(0.02, 0.01, 1, 1),
        steps=10_000_000,
        threshold=325,
        normalize=False,
    ),
    "Hopper": Preset(
        default=Tuning(0.02, 0.025, 64, 16, final_top=32, warmup=200, starts=2, heat=12),
        paper=Tuning(0.01, 0.025, 8, 4),
        steps=20_000_000,
        alive_bonus=1.0,
        threshold=3120,
    ),
    "HalfCheetah": Preset(
        default=Tuning(0.05, 0.04, 64, 16, final_top=32, first_length=100, starts=4, heat=5),
        paper=Tuning(0.02, 0.03, 32, 4),
        steps=40_000_000,
        threshold=3430,
    ),
    "Walker2d": Preset(
        default=Tuning(0.022, 0.02, 64, 6, final_top=32, warmup=300, starts=8, heat=28),
        paper=Tuning(0.03, 0.025, 40, 30),
        steps=100_000_000,
        alive_bonus=1.0,
        threshold=4390,
    ),
    "Ant": Preset(
        default=Tuning(
            0.013,
            0.022,
            64,
            12,
            final_top=32,
            first_length=150,
            warmup=500,
            decay=150,
            starts=8,
            heat=15,
            bias=True,
            inputs=(27, 105),  # the contact forces are mostly noise, and three quarters of all
        ),
        paper=Tuning(0.015, 0.025, 60, 20),
        steps=40_000_000,
        alive_bonus=1.0,
        threshold=3580,
    ),
    "HumanoidStandup": Preset(default=Tuning(0.02, 0.02, 64, 32), steps=10_000_000),
    "Humanoid": Preset(
        # It can take over 600 iterations to walk, so no challenge comes until 1200.
        default=Tuning(0.02, 0.0075, 224, 224, warmup=600, starts=6, heat=50),
        paper=Tuning(0.02, 0.0075, 230, 230),
        steps=100_000_000,
        alive_bonus=5.0,
        threshold=6000,
    ),
    # The DeepMind Control Suite, where no return exceeds 1000.
    "cartpole-balance": Preset(
        # Normalised, it learns only to keep the cart in the middle.
        default=Tuning(0.18, 0.18, 16, 8),
        steps=10_000_000,
        solved=990,
        normalize=False,
    ),
    "cartpole-swingup": Preset(
        default=Tuning(0.1, 0.1, 64, 32, first_length=200, warmup=150, starts=2, hidden=16),
        steps=60_000_000,
        solved=800,
    ),
    "cheetah-run": Preset(
        default=Tuning(
            0.05, 0.08, 64, 16, final_top=32, first_length=200, warmup=600, starts=8, hidden=16
        ),
        steps=150_000_000,
        solved=500,
    ),
    "walker-walk": Preset(
        default=Tuning(0.15, 0.12, 64, 64, first_length=150, warmup=2000, bias=True),
        steps=60_000_000,
        solved=800,
    ),
    # PyBullet. Its robots have no springs, so even standing takes the constant torque of a bias.
    # With a floor of 0, standing and falling count for nothing, so only moving on is learnt.
    "HalfCheetahBulletEnv": Preset(
        # Left to go on after a fall, it learns to push itself along on its chest.
        default=Tuning(
            0.04,
            0.1,
            16,
            6,
            final_top=8,
            first_length=200,
            warmup=800,
            starts=4,
            heat=60,
            reward_floor=0,
            end_on_fall=True,
            bias=True,
        ),
        steps=2_000_000,
        alive_bonus=1.0,
        solved=_BEYOND_STANDING,
    ),
    "HopperBulletEnv": Preset(
        default=Tuning(0.03, 0.05, 16, 4, final_top=8, warmup=200, bias=True),
        steps=1_500_000,
        alive_bonus=1.0,
        solved=_BEYOND_STANDING,
    ),
    "Walker2DBulletEnv": Preset(
        default=Tuning(
            0.025,
            0.07,
            32,
            6,
            final_top=12,
            first_length=400,
            warmup=400,
            reward_floor=0,
            bias=True,
        ),
        steps=3_000_000,
        alive_bonus=1.0,
        solved=_BEYOND_STANDING,
    ),
    "AntBulletEnv": Preset(
        default=Tuning(
            0.04, 0.1, 16, 6, final_top=8, first_length=100, warmup=2500, reward_floor=0, bias=True
        ),
        steps=3_000_000,
        alive_bonus=1.0,
        solved=_BEYOND_STANDING,
    ),
    # Gymnasium's games. `solved` is the score of rl-baselines3-zoo's ARS. Where the reset decides
    # much of the return, all directions are kept: the top ones would only be the lucky ones.
    "CartPole": Preset(default=Tuning(0.05, 0.1, 16, 4, final_top=8), steps=200_000, solved=500),
    "Acrobot": Preset(
        default=Tuning(0.2, 0.15, 32, 16, final_top=32, warmup=50, hidden=16),
        steps=1_000_000,
        solved=-83,
    ),
    "MountainCar": Preset(default=Tuning(0.3, 0.2, 32, 32, hidden=16), steps=600_000, solved=-122),
    "MountainCarContinuous": Preset(default=Tuning(0.05, 0.1, 32, 16), steps=1_000_000, solved=97),
    "Pendulum": Preset(default=Tuning(0.15, 0.15, 16, 16, hidden=16), steps=2_000_000, solved=-213),
    "LunarLander": Preset(default=Tuning(0.1, 0.1, 16, 12, bias=True), steps=1_000_000, solved=168),
    "LunarLanderContinuous": Preset(
        default=Tuning(0.1, 0.1, 16, 12, bias=True), steps=1_000_000, solved=168
    ),
}
