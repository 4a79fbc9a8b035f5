"""Traced values: arithmetic on them is recorded instead of done.

Constants stay plain Python numbers, so whatever depends on the model alone is computed while
tracing. Multiplying by 0 or 1 and adding 0 record nothing, and equal expressions are one node.
That is all it takes to turn dense, general 3D code into sparse code for one robot.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

import numpy as np

# A float, a traced Value, or a NumPy array of either: the same code runs on all of them.
Scalar: TypeAlias = Any


class Kind(enum.Enum):
    REAL = enum.auto()  # a float in each lane
    MASK = enum.auto()  # a truth in each lane
    INDEX = enum.auto()  # one integer for all lanes
    FLAG = enum.auto()  # one truth for all lanes
    EFFECT = enum.auto()  # no value: a write to memory


@dataclass(eq=False)
class Block:
    """Straight-line code. A branch runs if its condition holds; a loop repeats while it does."""

    parent: Block | None = None
    is_loop: bool = False
    condition: Value | None = None
    items: list[Value | Block] = field(default_factory=list)
    # False once a branch around it has ended. A loop runs at least once, so its values outlive it.
    in_scope: bool = True

    def close(self) -> None:
        self.in_scope = False
        for item in self.items:
            if isinstance(item, Block):
                item.close()


def _operator(function: Callable[[Any, Any], Scalar]) -> Callable[[Value, Any], Scalar]:
    def method(self: Value, other: Any) -> Scalar:
        if isinstance(other, np.ndarray):
            return NotImplemented  # NumPy then applies the operator to each element
        return function(self, other)

    return method


class Value:
    __slots__ = ("args", "block", "kind", "number", "op")

    def __init__(self, op: str, kind: Kind, args: tuple[Any, ...], block: Block, number: int):
        self.op = op
        self.kind = kind
        self.args = args
        self.block = block
        self.number = number

    __add__ = __radd__ = _operator(lambda a, b: _add(a, b))
    __mul__ = __rmul__ = _operator(lambda a, b: _multiply(a, b))
    __sub__ = _operator(lambda a, b: _add(a, -b))
    __rsub__ = _operator(lambda a, b: _add(-a, b))
    __truediv__ = _operator(lambda a, b: a * (1.0 / b))
    __rtruediv__ = _operator(lambda a, b: b * node("reciprocal", Kind.REAL, a))
    __lt__ = _operator(lambda a, b: _compare("less", a, b))
    __gt__ = _operator(lambda a, b: _compare("less", b, a))
    __le__ = _operator(lambda a, b: _compare("at_most", a, b))
    __ge__ = _operator(lambda a, b: _compare("at_most", b, a))
    __and__ = __rand__ = _operator(lambda a, b: _logic("and", a, b, neutral=True))
    __or__ = __ror__ = _operator(lambda a, b: _logic("or", a, b, neutral=False))

    def __neg__(self) -> Scalar:
        return self.args[0] if self.op == "negate" else node("negate", self.kind, self)

    def __invert__(self) -> Scalar:
        return self.args[0] if self.op == "not" else node("not", self.kind, self)

    def __abs__(self) -> Scalar:
        return node("abs", Kind.REAL, _unsigned(self)[1])

    def __bool__(self) -> NoReturn:
        raise TypeError("A traced value has no truth yet: use ops.where or flow.when.")


class Trace:
    """A program being recorded."""

    def __init__(self, width: int, dtype: np.dtype[np.floating]):
        self.width = width
        self.dtype = dtype
        self.root = self.block = Block()
        self.shared: dict[tuple[Any, ...], Value] = {}
        self._count = 0

    def record(self, op: str, kind: Kind, *args: Any) -> Value:
        """Append an operation that is never shared, such as a read or write of memory."""
        for arg in args:
            if isinstance(arg, Value) and not arg.block.in_scope:
                raise ValueError("A value left the branch that made it: pass it through Kept.")
        self._count += 1
        value = Value(op, kind, args, self.block, self._count)
        self.block.items.append(value)
        return value


_CURRENT: ContextVar[Trace] = ContextVar("trace")
current = _CURRENT.get


@contextmanager
def tracing(width: int, dtype: np.dtype[np.floating]) -> Iterator[Trace]:
    trace = Trace(width, dtype)
    token = _CURRENT.set(trace)
    try:
        yield trace
    finally:
        _CURRENT.reset(token)


def node(op: str, kind: Kind, *args: Any) -> Value:
    """A pure operation, shared with any equal one that is still in scope."""
    trace = current()
    key = (op, *args)
    value = trace.shared.get(key)
    if value is None or not value.block.in_scope:
        value = trace.shared[key] = trace.record(op, kind, *args)
    return value


def is_zero(x: Scalar) -> bool:
    """Whether x is known to be zero while tracing."""
    return not isinstance(x, Value) and bool(x == 0)


# Signs move outward through products and sums, so that x - y and y - x share their work. They end
# up inside fused multiply-adds, where they cost nothing.


def _unsigned(x: Value) -> tuple[int, Value]:
    return (-1, x.args[0]) if x.op == "negate" else (1, x)


def _signed(sign: float, x: Value) -> Scalar:
    return -x if sign < 0 else x


def _add(a: Value, b: Scalar) -> Scalar:
    if is_zero(b):
        return a
    if a.kind is Kind.INDEX:
        return node("add", Kind.INDEX, a, b)
    a_sign, a = _unsigned(a)
    if not isinstance(b, Value):
        return _signed(a_sign, node("add", Kind.REAL, a, a_sign * float(b)))
    b_sign, b = _unsigned(b)
    if a is b and a_sign != b_sign:
        return 0.0
    if a.number > b.number:
        a, a_sign, b, b_sign = b, b_sign, a, a_sign
    return _signed(a_sign, node("add" if a_sign == b_sign else "subtract", Kind.REAL, a, b))


def _multiply(a: Value, b: Scalar) -> Scalar:
    if a.kind is Kind.INDEX:
        return node("multiply", Kind.INDEX, a, b)
    if is_zero(b):
        return 0.0
    sign, a = _unsigned(a)
    if isinstance(b, Value):
        b_sign, b = _unsigned(b)
        a, b = (a, b) if a.number < b.number else (b, a)
        return _signed(sign * b_sign, node("multiply", Kind.REAL, a, b))
    factor = sign * float(b)
    if a.op == "multiply" and not isinstance(a.args[1], Value):
        a, factor = a.args[0], factor * a.args[1]
    return _signed(factor, a if abs(factor) == 1 else node("multiply", Kind.REAL, a, abs(factor)))


def _compare(op: str, a: Scalar, b: Scalar) -> Value:
    """False if either side is NaN."""
    kind = a.kind if isinstance(a, Value) else b.kind
    return node(op, Kind.FLAG if kind is Kind.INDEX else Kind.MASK, a, b)


def _logic(op: str, a: Value, b: Scalar, neutral: bool) -> Scalar:
    if isinstance(b, Value):
        return node(op, a.kind, a, b)
    return a if b == neutral else b
