"""What a worker process can be asked to film."""

from dataclasses import dataclass
from pathlib import Path

from canter.policy import Policy


@dataclass(frozen=True)
class Take:
    """A policy to film, and the iteration that it dates from."""

    policy: Policy
    iteration: int


@dataclass(frozen=True)
class Clip:
    """The first `seconds` of an episode, captioned with the return of all of it."""

    path: Path
    take: Take
    seed: int
    episode_length: int
    seconds: float


@dataclass(frozen=True)
class Reel:
    """Finished clips, side by side."""

    path: Path
    clips: list[Path]
