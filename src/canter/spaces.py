"""Observations to a policy's inputs, and its outputs to actions.

Gymnasium's spaces are mirrored as plain data, so that a saved policy runs on NumPy alone.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from canter.errors import InputError

# Each episode of a batch has its own matrix of weights, and random search needs more episodes
# the more weights there are. Humanoid has 348 inputs and 17 outputs.
MAX_INPUTS = 4096
MAX_OUTPUTS = 1024
_WIDEST_REACH = 1000  # bounds wider than this stand for none

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Box:
    """Numbers, taken as they are. An infinite bound is None, because JSON has no infinity."""

    shape: tuple[int, ...]
    dtype: str
    low: tuple[float | None, ...]
    high: tuple[float | None, ...]

    def __post_init__(self) -> None:
        _check_layout(self.shape, self.dtype, "biuf", self.low, self.high)
        if not np.all(self._limits[0] <= self._limits[1]):
            raise ValueError("its lower bounds exceed its upper bounds")

    @property
    def size(self) -> int:
        return len(self.low)

    @property
    def reach(self) -> float:
        """Half the typical distance between the bounds, or 1 where they say nothing."""
        low, high = self._limits
        halves = high / 2 - low / 2
        telling = halves[(halves > 0) & (halves <= _WIDEST_REACH)]
        return float(np.median(telling)) if telling.size else 1.0

    @cached_property
    def _is_whole(self) -> bool:
        return np.dtype(self.dtype).kind != "f"

    @cached_property
    def _limits(self) -> tuple[Vector, Vector]:
        """Bounds that are exact in both float64 and the dtype, so that casting keeps to them."""
        widest = 2.0**53 if self._is_whole else float(np.finfo(self.dtype).max)
        low = [-widest if bound is None else max(bound, -widest) for bound in self.low]
        high = [widest if bound is None else min(bound, widest) for bound in self.high]
        return np.array(low, np.float64), np.array(high, np.float64)

    def encode(self, value: Any) -> Vector:
        return _numbers(value, self.shape).ravel()

    def decode(self, outputs: Vector) -> Any:
        low, high = self._limits
        action = np.fmin(np.fmax(outputs, low), high)  # unlike clip, these leave no NaN
        if self._is_whole:
            action = np.rint(action)
        return action.astype(self.dtype).reshape(self.shape)


@dataclass(frozen=True)
class Choices:
    """Discrete or MultiDiscrete: one-hot as an observation, the largest output as an action."""

    shape: tuple[int, ...]
    dtype: str
    counts: tuple[int, ...]
    starts: tuple[int, ...]

    def __post_init__(self) -> None:
        _check_layout(self.shape, self.dtype, "iu", self.counts, self.starts)
        if any(type(n) is not int for n in self.counts + self.starts) or min(self.counts) < 1:
            raise ValueError("its choices are not counted in positive whole numbers")

    @cached_property
    def size(self) -> int:
        return sum(self.counts)

    @cached_property
    def _slots(self) -> list[tuple[slice, int]]:
        return list(zip(_slices(self.counts), self.starts, strict=True))

    def encode(self, value: Any) -> Vector:
        one_hot = np.zeros(self.size)
        choices = _numbers(value, self.shape).ravel().tolist()
        for choice, (slot, start) in zip(choices, self._slots, strict=True):
            last = start + slot.stop - slot.start - 1
            if not (start <= choice <= last and choice.is_integer()):
                raise ValueError(f"expected a choice from {start} to {last}, got {choice:g}")
            one_hot[slot.start + int(choice) - start] = 1.0
        return one_hot

    def decode(self, outputs: Vector) -> Any:
        choices = [start + int(outputs[slot].argmax()) for slot, start in self._slots]
        return np.array(choices, self.dtype).reshape(self.shape)[()]


@dataclass(frozen=True)
class Group:
    """Dict, or Tuple if there are no keys: its parts, end to end."""

    keys: tuple[str, ...] | None
    parts: tuple["Space", ...]

    def __post_init__(self) -> None:
        if self.keys is not None and len(set(self.keys)) != len(self.parts):
            raise ValueError("its keys do not match its parts")

    @cached_property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @cached_property
    def _slots(self) -> list[tuple[Any, "Space", slice]]:
        slices = _slices(tuple(part.size for part in self.parts))
        return list(zip(self.keys or range(len(self.parts)), self.parts, slices, strict=True))

    def encode(self, value: Any) -> Vector:
        vector = np.empty(self.size)
        for key, part, slot in self._slots:
            try:
                item = value[key]
            except (LookupError, TypeError):
                raise ValueError(f"it has no item {key!r}") from None
            vector[slot] = part.encode(item)
        return vector

    def decode(self, outputs: Vector) -> Any:
        actions = {key: part.decode(outputs[slot]) for key, part, slot in self._slots}
        return tuple(actions.values()) if self.keys is None else actions


Space = Box | Choices | Group


@dataclass(frozen=True)
class Spaces:
    """What a task observes and how it is acted on."""

    observations: Space
    actions: Space
    # For people to read: numbered unless given, and no part of what makes a policy fit a task.
    input_names: tuple[str, ...] = field(default=(), compare=False)
    output_names: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        for role, space in [("input", self.observations), ("output", self.actions)]:
            names = tuple(map(str, getattr(self, f"{role}_names") or _numbered(space, role)))
            if len(names) != space.size:
                raise ValueError(f"it names {len(names)} {role}s of {space.size}")
            object.__setattr__(self, f"{role}_names", names)

    @classmethod
    def of(cls, observation_space: Any, action_space: Any) -> Self:
        """Mirror a pair of Gymnasium spaces."""
        return cls(
            _mirror(observation_space, "observation", MAX_INPUTS),
            _mirror(action_space, "action", MAX_OUTPUTS),
        )

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        try:
            spaces = _parse(data["observations"]), _parse(data["actions"])
            return cls(*spaces, data.get("input_names", ()), data.get("output_names", ()))
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"The description of the spaces is damaged: {error!r}.") from None

    def to_json(self) -> dict[str, Any]:
        return {
            "observations": _describe(self.observations),
            "actions": _describe(self.actions),
            "input_names": list(self.input_names),
            "output_names": list(self.output_names),
        }

    @property
    def inputs(self) -> int:
        return self.observations.size

    @property
    def outputs(self) -> int:
        return self.actions.size

    def flatten(self, observation: Any) -> Vector:
        """The (inputs,) vector of one observation. It may share the observation's memory."""
        try:
            return self.observations.encode(observation)
        except (TypeError, ValueError) as error:
            raise InputError(f"The observation does not fit its space: {error}.") from None

    def action(self, outputs: NDArray[np.floating]) -> Any:
        """The action for an (outputs,) vector. It is in the action space whatever the numbers."""
        return self.actions.decode(np.asarray(outputs, np.float64))


def _mirror(space: Any, role: str, limit: int) -> Space:
    from gymnasium import spaces

    def mirror(space: Any) -> Space:
        match space:
            case spaces.Box(shape=shape, low=low, high=high):
                return Box(shape, low.dtype.name, _bounds(low), _bounds(high))
            case spaces.MultiBinary(shape=shape):
                return mirror(spaces.Box(0, 1, shape, np.int8))
            case spaces.Discrete(n=count, start=start):
                return Choices((), str(space.dtype), (int(count),), (int(start),))
            case spaces.MultiDiscrete(nvec=counts, start=starts):
                return Choices(counts.shape, str(space.dtype), _flat(counts), _flat(starts))
            case spaces.Dict(spaces=parts):
                return Group(tuple(parts), tuple(map(mirror, parts.values())))
            case spaces.Tuple(spaces=parts):
                return Group(None, tuple(map(mirror, parts)))
        raise InputError(
            f"The {role} space uses {type(space).__name__} (from {type(space).__module__}). "
            "Canter takes Gymnasium's Box, Discrete, MultiDiscrete, MultiBinary, Dict and Tuple: "
            "wrap the environment to use those."
        )

    mirrored = mirror(space)
    if not 0 < mirrored.size <= limit:
        raise InputError(
            f"The {role} space has {mirrored.size:,} numbers, and Canter takes 1 to {limit:,}. "
            "Random search suits a vector of state, not pixels: wrap the environment to fit."
        )
    return mirrored


def _numbered(space: Space, stem: str) -> list[str]:
    if space.size > MAX_INPUTS:
        raise ValueError(f"a space has {space.size:,} numbers")
    if isinstance(space, Group) and space.keys:
        parts = zip(space.parts, space.keys, strict=True)
        return [name for part, key in parts for name in _numbered(part, key)]
    return [stem] if space.size == 1 else [f"{stem} {index}" for index in range(space.size)]


def _describe(space: Space) -> dict[str, Any]:
    if isinstance(space, Group):
        keys = None if space.keys is None else list(space.keys)
        return {"kind": "group", "keys": keys, "parts": [_describe(part) for part in space.parts]}
    layout = {"shape": list(space.shape), "dtype": space.dtype}
    if isinstance(space, Box):
        return {"kind": "box", **layout, "low": list(space.low), "high": list(space.high)}
    return {"kind": "choices", **layout, "counts": list(space.counts), "starts": list(space.starts)}


def _parse(data: Any) -> Space:
    match data:
        case {"kind": "box", "shape": shape, "dtype": dtype, "low": low, "high": high}:
            return Box(tuple(shape), dtype, tuple(low), tuple(high))
        case {"kind": "choices", "shape": shape, "dtype": dtype, "counts": n, "starts": starts}:
            return Choices(tuple(shape), dtype, tuple(n), tuple(starts))
        case {"kind": "group", "keys": keys, "parts": parts}:
            return Group(None if keys is None else tuple(keys), tuple(map(_parse, parts)))
    raise ValueError("a space is of no known kind or lacks a field")


def _check_layout(shape: tuple[int, ...], dtype: str, kinds: str, *fields: tuple[Any, ...]) -> None:
    if not isinstance(dtype, str) or np.dtype(dtype).kind not in kinds:
        raise ValueError(f"{dtype!r} is the wrong type of number")
    whole = all(type(length) is int and length >= 0 for length in shape)
    if not whole or any(len(numbers) != math.prod(shape) for numbers in fields):
        raise ValueError(f"its fields do not have the shape {shape}")


def _numbers(value: Any, shape: tuple[int, ...]) -> Vector:
    numbers = np.asarray(value, np.float64)
    if numbers.shape != shape:
        raise ValueError(f"expected the shape {shape}, got {numbers.shape}")
    return numbers


def _flat(array: NDArray[Any]) -> tuple[Any, ...]:
    return tuple(array.ravel().tolist())


def _bounds(array: NDArray[Any]) -> tuple[float | None, ...]:
    return tuple(bound if math.isfinite(bound) else None for bound in _flat(array))


def _slices(sizes: tuple[int, ...]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
