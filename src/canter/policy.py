"""A trained controller and its file. Using one needs nothing but NumPy."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from canter import archive
from canter.errors import InputError
from canter.spaces import Spaces

FORMAT_VERSION = 1
BEST_POLICY_FILE = "policy.npz"  # within a run folder

# Layers are numbered, which leaves room for `bias_0` and `weights_1`.
_STORED_AS = {"weights": "weights_0", "mean": "mean", "scale": "scale"}


@dataclass(frozen=True, eq=False)
class Policy:
    """A linear map from n normalised inputs to p outputs."""

    weights: NDArray[np.float64]  # (p, n)
    mean: NDArray[np.float64]  # (n,)
    scale: NDArray[np.float64]  # (n,) 1 / standard deviation, or 0 for an input that never varied
    spaces: Spaces
    task: str

    def __post_init__(self) -> None:
        p, n = self.spaces.outputs, self.spaces.inputs
        for name, shape in [("weights", (p, n)), ("mean", (n,)), ("scale", (n,))]:
            array = getattr(self, name)
            if array.shape != shape or not np.isfinite(array).all():
                raise ValueError(f"{name} must be finite numbers of shape {shape}")

    def __call__(self, observation: Any) -> Any:
        """A raw observation in, an action within the task's bounds out."""
        # Select before scaling: zero times infinity is NaN.
        centred = np.where(self.scale != 0, self.spaces.flatten(observation) - self.mean, 0.0)
        return self.spaces.action(self.weights @ (centred * self.scale))

    def to_bytes(self) -> bytes:
        """The contents of a policy file."""
        header = archive.stamp("policy", FORMAT_VERSION)
        header |= {"task": self.task, "spaces": self.spaces.to_json()}
        return archive.pack(header, self.to_arrays())

    def to_arrays(self, prefix: str = "") -> dict[str, NDArray[np.float64]]:
        return {prefix + stored: getattr(self, name) for name, stored in _STORED_AS.items()}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, NDArray[Any]], spaces: Spaces, task: str, prefix: str = ""
    ) -> Self:
        named = {name: arrays[prefix + stored] for name, stored in _STORED_AS.items()}
        return cls(**named, spaces=spaces, task=task)


def load(path: str | os.PathLike[str]) -> Policy:
    """The policy in a policy file, or the best policy of a run folder."""
    file = Path(path).expanduser()
    if file.is_dir():
        file /= BEST_POLICY_FILE
        if not file.exists():
            raise InputError(
                f"{path} has no {BEST_POLICY_FILE}. Name a run folder or a policy file; "
                "`canter resume` completes a run that was cut short."
            )
    with archive.reading(file, "policy"):
        header, arrays = archive.unpack(file, "policy", FORMAT_VERSION)
        return Policy.from_arrays(arrays, Spaces.from_json(header["spaces"]), header["task"])
