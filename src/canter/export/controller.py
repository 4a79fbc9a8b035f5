"""What every format computes: float32 in, the policy's own float64 arithmetic, float32 out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from canter.errors import InputError
from canter.export.slots import FLOAT_MAX, Input, Output, inputs_of, outputs_of
from canter.network import MAX_WEIGHTS, Layer, forward
from canter.policy import Policy
from canter.spaces import MAX_INPUTS, MAX_OUTPUTS, Vector

_ROOMY = 1e300  # so far below float64's limit that no order of summing reaches it
_COARSE = 1e-3  # of a standard deviation


@dataclass(frozen=True, eq=False)
class Controller:
    policy: Policy
    inputs: list[Input]
    outputs: list[Output]

    @classmethod
    def of(cls, policy: Policy) -> Self:
        """Proves that no float32 input can overflow a sum, so that no format need check."""
        spaces = policy.spaces
        _check_size(policy)
        controller = cls(policy, inputs_of(spaces.observations), outputs_of(spaces.actions))
        with np.errstate(over="ignore", invalid="ignore"):
            widest = (FLOAT_MAX + abs(policy.mean)) * abs(policy.scale)
            sums = [controller.magnitudes(widest, depth) for depth in range(len(policy.layers) + 1)]
        if not all((values < _ROOMY).all() for values in sums):
            raise InputError(
                "The policy's numbers are so large that an action could overflow float64. "
                "Export another policy, or train again with a lower --learning-rate."
            )
        return controller

    def magnitudes(self, normalised: Vector, depth: int | None = None) -> Vector:
        """What the first `depth` layers would give if nothing in them cancelled."""
        layers = [
            Layer(abs(matrix), None if bias is None else abs(bias))
            for matrix, bias in self.policy.layers[:depth]
        ]
        return forward(layers, abs(normalised))

    @property
    def has_choices(self) -> bool:
        return any(slot.choices for slot in self.outputs)

    @property
    def rounds(self) -> bool:
        return any(slot.whole and not slot.choices for slot in self.outputs)

    def notes(self) -> list[str]:
        """Where float32 is too narrow for this task."""
        policy = self.policy
        rounding = abs(policy.mean * policy.scale) * np.finfo(np.float32).eps / 2
        notes = [
            f"obs[{index}] varies so little for its size that rounding it to float32 moves it by "
            f"up to {rounding[index]:.2g} of its standard deviation."
            for index in np.flatnonzero(rounding > _COARSE)
        ]
        return notes + [
            f"No float32 lies within the bounds of action[{index}], so it is the nearest to them."
            for index, slot in enumerate(self.outputs)
            if slot.is_nearest
        ]


def _check_size(policy: Policy) -> None:
    """Training keeps to these limits, but a stranger's file may not, and source text is bulky."""
    for noun, count, limit in [
        ("inputs", policy.spaces.inputs, MAX_INPUTS),
        ("outputs", policy.spaces.outputs, MAX_OUTPUTS),
        ("weights", policy.weights.size, MAX_WEIGHTS),
    ]:
        if not 0 < count <= limit:
            raise InputError(
                f"The policy has {count:,} {noun}, and an export takes 1 to {limit:,}. "
                "Export a policy that `canter train` made."
            )
