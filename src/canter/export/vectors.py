"""Test vectors: observations, and what Canter's own policy makes of them."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from canter.export.controller import Controller
from canter.export.slots import FLOAT_MAX, flatten
from canter.network import forward
from canter.spaces import Vector

FILE = "test_vectors.json"
# Of the action's size, or of 1 if that is more. Sums taken in another order may round to the next
# float32, which is up to 1.2e-7 away.
TOLERANCE = 2.5e-7


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    obs: NDArray[np.float32]
    action: NDArray[np.float32]
    faults: int


def cases(controller: Controller) -> list[Case]:
    policy, found = controller.policy, []
    lows, highs = zip(*((slot.low, slot.high) for slot in controller.outputs), strict=True)
    for name, numbers in _observations(policy.mean, policy.scale):
        with np.errstate(over="ignore"):
            obs = numbers.astype(np.float32)
        is_sound = np.isfinite(obs)
        normalised = np.where(is_sound, obs - policy.mean, 0.0) * policy.scale
        actions = [
            np.clip(flatten(policy.spaces.action(values), controller.outputs), lows, highs)
            for values in _roundings(controller, normalised)
        ]
        # Where huge terms cancel or choices tie, rounding decides, and a sound target could fail.
        is_settled = np.ptp(actions, axis=0) <= TOLERANCE / 4 * np.maximum(abs(actions[0]), 1)
        if is_settled.all() or not normalised.any():  # the latter, so that some case is always left
            faults = np.count_nonzero(~is_sound & (policy.scale != 0))
            found.append(Case(name, obs, actions[0].astype(np.float32), int(faults)))
    return found


def encode(found: list[Case]) -> bytes:
    """Strict JSON, a case to a line. NaN and the infinities are strings."""
    lines = ",\n".join(
        json.dumps(vars(case) | {"obs": _spell(case.obs), "action": _spell(case.action)})
        for case in found
    )
    return f'{{"tolerance": {TOLERANCE}, "cases": [\n{lines}\n]}}\n'.encode()


def _observations(mean: Vector, scale: Vector) -> Iterator[tuple[str, Vector]]:
    random = np.random.default_rng(0)
    deviation = 1 / np.where(abs(scale) > 1 / FLOAT_MAX, scale, 1.0)
    heeded = np.flatnonzero(scale) if scale.any() else np.arange(len(scale))

    def around(spread: float) -> Vector:
        return mean + spread * deviation * random.standard_normal(len(mean))

    yield "the mean", mean
    yield "all zero", np.zeros_like(mean)
    # Small spreads keep the actions off their bounds, which would hide a wrong weight.
    for spread in (0.01, 0.03, 0.1, 0.3, 1, 3, 100):
        yield f"{spread} standard deviations off", around(spread)
    for value in (1e30, FLOAT_MAX, -FLOAT_MAX, math.nan, math.inf, -math.inf):
        one = around(0.1)
        one[random.choice(heeded)] = value
        yield f"one input {value:.2g}", one
        yield f"all inputs {value:.2g}", np.full_like(mean, value)
    yield "huge inputs of both signs", FLOAT_MAX * random.uniform(-1, 1, len(mean))
    if not scale.all():
        yield "ignored inputs nan", np.where(scale == 0, math.nan, around(0.1))


def _roundings(controller: Controller, normalised: Vector) -> Iterator[Vector]:
    """The last layer's values, then as far off as rounding can put them on another machine."""
    layers = controller.policy.layers
    yield (values := forward(layers, normalised))
    terms = sum(layer.matrix.shape[1] + 3 for layer in layers)
    doubt = terms * np.finfo(np.float64).eps * controller.magnitudes(normalised)
    # Any two indices differ in some bit, so each value gets to rise while each rival falls.
    for bit in range(len(values).bit_length()):
        signs = np.where(np.arange(len(values)) >> bit & 1, 1, -1)
        yield from (values + signs * doubt, values - signs * doubt)


def _spell(numbers: NDArray[np.float32]) -> list[float | str]:
    return [number if math.isfinite(number) else str(number) for number in numbers.tolist()]
