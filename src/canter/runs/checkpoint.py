"""Everything that a run needs to go on exactly as if it had never stopped."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from canter import archive
from canter.policy import Policy
from canter.runs import migrations
from canter.runs.layout import FORMAT_VERSION
from canter.runs.metrics import Extent
from canter.search.normalizer import Normalizer
from canter.search.state import Form, Search, Start
from canter.spaces import Spaces

_COUNTERS = ("begun", "race", "iteration", "episodes", "steps")


class Evaluation(NamedTuple):
    """The leader's unperturbed policy, played on the episodes that choose the best."""

    iteration: int
    steps: int  # of search, so far
    mean_return: float  # minus infinity if every episode diverged
    start: int
    episodes: int
    cost: int  # the steps that the evaluation took

    @property
    def mean_length(self) -> float:
        """Zero in a run of format version 1, which did not record its episodes."""
        return self.cost / self.episodes if self.episodes else 0.0

    def matches(self, other: "Evaluation") -> bool:
        """At least as good. A tie goes to the later policy, which has seen more."""
        return self.mean_return >= other.mean_return and self.mean_return > -math.inf


class Milestone(NamedTuple):
    evaluation: Evaluation
    policy: Policy


class TargetTest(NamedTuple):
    """The latest test of whether the target is reached."""

    target: float
    iteration: int
    confirmed: bool
    retry_at: int  # steps of search


@dataclass(frozen=True, eq=False)
class Checkpoint:
    search: Search
    seconds: float
    latest: Evaluation  # of those on the schedule
    milestones: tuple[Milestone, ...]  # from the zero policy to the best on the schedule
    target_test: TargetTest | None = None
    # The evaluation at a stop. The next iteration drops it, so a stop leaves no trace.
    closing: Evaluation | None = None

    @property
    def last(self) -> Policy:
        zero = self.milestones[0].policy
        return self.search.leader.policy(zero.spaces, zero.task, zero.network)

    @property
    def confirmed_target(self) -> float | None:
        """The target that the last policy is known to reach."""
        test = self.target_test
        if test and test.confirmed and test.iteration == self.search.iteration:
            return test.target
        return None

    @property
    def progression(self) -> tuple[Milestone, ...]:
        """The milestones, ending with the best policy."""
        closing, record = self.closing, self.milestones[-1].evaluation
        if closing is None or closing.iteration == record.iteration:
            return self.milestones
        if closing.matches(record) or self.confirmed_target is not None:
            return (*self.milestones, Milestone(closing, self.last))
        return self.milestones

    @property
    def best(self) -> Milestone:
        return self.progression[-1]


def encode(checkpoint: Checkpoint, metrics: Extent) -> bytes:
    search, zero = checkpoint.search, checkpoint.milestones[0].policy
    starts = [*search.starts, *([search.benched] if search.benched else [])]
    header = archive.stamp("checkpoint", FORMAT_VERSION) | {
        "task": zero.task,
        "spaces": zero.spaces.to_json(),
        **{name: getattr(search, name) for name in _COUNTERS},
        "starts": [
            {
                "number": start.number,
                "age": start.age,
                "benched": start is search.benched,
                "observations": start.normalizer.count,
                "heeded": start.normalizer.heeded,
                "form": start.form and start.form._asdict(),
            }
            for start in starts
        ],
        "seconds": checkpoint.seconds,
        "latest": checkpoint.latest._asdict(),
        "milestones": [milestone.evaluation._asdict() for milestone in checkpoint.milestones],
        "target_test": checkpoint.target_test and checkpoint.target_test._asdict(),
        "closing": checkpoint.closing and checkpoint.closing._asdict(),
        "metrics": metrics._asdict(),
    }
    arrays = {
        "weights": np.array([start.weights for start in starts]),
        "mean": np.array([start.normalizer.mean for start in starts]),
        "m2": np.array([start.normalizer.m2 for start in starts]),
    }
    for index, milestone in enumerate(checkpoint.milestones):
        arrays |= milestone.policy.to_arrays(f"milestone_{index}/")
    return archive.pack(header, arrays)


def read(path: Path) -> tuple[Checkpoint, Extent]:
    with archive.reading(path, "checkpoint"):
        header, arrays = archive.unpack(path, "checkpoint", FORMAT_VERSION)
        migrations.checkpoint(header, arrays)
        checkpoint = Checkpoint(
            _search(header, arrays),
            header["seconds"],
            Evaluation(**header["latest"]),
            _milestones(header, arrays),
            header["target_test"] and TargetTest(**header["target_test"]),
            header["closing"] and Evaluation(**header["closing"]),
        )
        return checkpoint, Extent(**header["metrics"])


def _search(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Search:
    rows = zip(header["starts"], arrays["weights"], arrays["mean"], arrays["m2"], strict=True)
    starts = [
        Start(
            start["number"],
            weights,
            Normalizer(start["observations"], mean, m2, start["heeded"]),
            start["age"],
            start["form"] and Form(**start["form"]),
        )
        for start, weights, mean, m2 in rows
    ]
    benched = starts.pop() if header["starts"][-1]["benched"] else None
    return Search(tuple(starts), benched=benched, **{name: header[name] for name in _COUNTERS})


def _milestones(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> tuple[Milestone, ...]:
    spaces = Spaces.from_json(header["spaces"])
    return tuple(
        Milestone(
            Evaluation(**evaluation),
            Policy.from_arrays(arrays, spaces, header["task"], f"milestone_{index}/"),
        )
        for index, evaluation in enumerate(header["milestones"])
    )
