"""Any observation and any action as a flat array of float32, one slot for each number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from canter.errors import InputError
from canter.spaces import Box, Choices, Group, Space, Vector

FLOAT_MAX = float(np.finfo(np.float32).max)
_LAST_EXACT_INTEGER = 2**24

Keys = tuple[str | int, ...]  # the keys and indices that lead to a number


@dataclass(frozen=True)
class Input:
    path: Keys
    choice: int | None = None  # if given, the slot is 1 when the number at `path` is this, else 0


@dataclass(frozen=True)
class Output:
    path: Keys
    first: int  # among the last layer's values
    choices: int  # how many of those values compete, or 0 to take the first as it is
    low: float  # both are exact in float32
    high: float
    whole: bool
    is_nearest: bool = False  # no float32 lies within the task's bounds, so this is the nearest


def inputs_of(space: Space) -> list[Input]:
    slots = []
    for path, part in _parts(space):
        for index, place in enumerate(np.ndindex(part.shape)):
            choices = [None] if isinstance(part, Box) else _choices(part, index)
            slots += [Input(path + place, choice) for choice in choices]
    return slots


def outputs_of(space: Space) -> list[Output]:
    slots: list[Output] = []
    first = 0
    for path, part in _parts(space):
        slots += _numbers(part, path, first) if isinstance(part, Box) else _picks(part, path, first)
        first += part.size
    return slots


def flatten(action: Any, outputs: list[Output]) -> Vector:
    """An action of the task, in the order of its slots."""
    return np.array([reduce(getitem, slot.path, action) for slot in outputs], np.float64)


def _parts(space: Space, path: Keys = ()) -> Iterator[tuple[Keys, Box | Choices]]:
    if isinstance(space, Group):
        keys: Keys = space.keys or tuple(range(len(space.parts)))
        for key, part in zip(keys, space.parts, strict=True):
            yield from _parts(part, (*path, key))
    elif space.size:
        yield path, space


def _choices(part: Choices, index: int) -> range:
    return range(part.starts[index], part.starts[index] + part.counts[index])


def _numbers(box: Box, path: Keys, first: int) -> Iterator[Output]:
    lows, highs = (box.decode(np.full(box.size, end)) for end in (-np.inf, np.inf))
    whole = np.dtype(box.dtype).kind != "f"
    for index, place in enumerate(np.ndindex(box.shape), first):
        wanted = float(lows[place]), float(highs[place])
        low, high = _inwards(wanted[0], np.inf), _inwards(wanted[1], -np.inf)
        if is_nearest := not wanted[0] <= low <= high <= wanted[1]:
            low = high = float(_nearest(wanted[0]))
        yield Output(path + place, index, 0, low, high, whole, is_nearest)


def _picks(part: Choices, path: Keys, first: int) -> Iterator[Output]:
    for index, place in enumerate(np.ndindex(part.shape)):
        choices = _choices(part, index)
        if max(-choices[0], choices[-1]) > _LAST_EXACT_INTEGER:
            raise InputError(
                f"An action's choices run from {choices[0]} to {choices[-1]}, and float32 tells "
                f"them apart only up to {_LAST_EXACT_INTEGER}. Count them from 0."
            )
        yield Output(path + place, first, len(choices), float(choices[0]), float(choices[-1]), True)
        first += len(choices)


def _nearest(number: float) -> np.float32:
    return np.float32(min(max(number, -FLOAT_MAX), FLOAT_MAX))


def _inwards(bound: float, inside: float) -> float:
    """The nearest float32 may lie outside: float32(0.1) exceeds 0.1."""
    nearest = _nearest(bound)
    is_outside = float(nearest) < bound if inside > 0 else float(nearest) > bound
    if is_outside and abs(bound) < FLOAT_MAX:
        nearest = np.nextafter(nearest, np.float32(inside))
    return float(nearest)
