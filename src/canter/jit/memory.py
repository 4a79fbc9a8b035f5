"""State that outlives an expression: across loop passes, out of branches, to and from the caller.

Buffers lie in the kernel's workspace, which starts as zeros and keeps its contents between calls.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from canter.jit import ops
from canter.jit.graph import Kind, Scalar, Value, current, node

# An array of Scalars, of any shape.
Vector: TypeAlias = NDArray[Any]
Index: TypeAlias = int | Value


@dataclass(eq=False)
class Buffer:
    """`size` values, addressed by a constant or a traced index."""

    size: int
    kind: Kind = Kind.REAL

    def __getitem__(self, index: Index) -> Value:
        return current().record("load", self.kind, self, index)

    def __setitem__(self, index: Index, value: Scalar) -> None:
        current().record("store", Kind.EFFECT, self, index, value)

    def get(self) -> Vector:
        return np.array([self[i] for i in range(self.size)], dtype=object)

    def set(self, values: Iterable[Scalar]) -> None:
        for i, value in zip(range(self.size), values, strict=True):
            self[i] = value

    def put(self, index: Index, value: Scalar, mask: Scalar) -> None:
        """Write only in the lanes of the mask."""
        self[index] = ops.where(mask, value, self[index])


class Variable:
    """One value: a buffer of its own, or a place in another."""

    def __init__(self, initial: Scalar = None, kind: Kind = Kind.REAL):
        self._buffer = Buffer(1, kind)
        self._index: Index = 0
        if initial is not None:
            self.set(initial)

    @classmethod
    def at(cls, buffer: Buffer, index: Index) -> "Variable":
        variable = cls()
        variable._buffer, variable._index = buffer, index
        return variable

    def get(self) -> Value:
        return self._buffer[self._index]

    def set(self, value: Scalar) -> None:
        self._buffer[self._index] = value


class Records:
    """Up to `capacity` rows of `width` reals. A column that nothing reads is never written."""

    def __init__(self, capacity: int, width: int):
        # An odd length spreads a row's values over the cache's sets.
        self._columns = [Buffer(capacity | 1) for _ in range(width)]

    def __getitem__(self, row: Index) -> Vector:
        return np.array([column[row] for column in self._columns], dtype=object)

    def put(self, row: Index, values: Iterable[Scalar], mask: Scalar = True) -> None:
        for column, value in zip(self._columns, values, strict=True):
            column.put(row, value, mask)


class Kept:
    """Carries values out of a branch. Constants stay constants, and so go on folding."""

    def __init__(self, values: Any):
        self._values = np.array(values, dtype=object)
        inside = [x for x in self._values.flat if isinstance(x, Value)]
        self._variables = {
            x: Variable(x) for x in dict.fromkeys(inside) if x.block is current().block
        }

    def get(self) -> Any:
        """Meaningful only if the branch ran."""
        loaded = {x: variable.get() for x, variable in self._variables.items()}
        return np.frompyfunc(lambda x: loaded.get(x, x), 1, 1)(self._values)


class Lookup:
    """Rows of equal length, one of which is picked by a traced index.

    A column that is the same in every row stays what it is, so a planar robot stays planar.
    """

    def __init__(self, rows: Iterable[Iterable[Scalar]]):
        self._columns = [self._stored(column) for column in zip(*rows, strict=True)]

    @staticmethod
    def _stored(column: Sequence[Scalar]) -> Buffer | Sequence[Scalar]:
        if len(set(column)) == 1 or not any(isinstance(x, Value) for x in column):
            return column
        buffer = Buffer(len(column))
        buffer.set(column)
        return buffer

    def __getitem__(self, row: Index) -> Vector:
        return np.array([self._pick(column, row) for column in self._columns], dtype=object)

    @staticmethod
    def _pick(column: Buffer | Sequence[Scalar], row: Index) -> Scalar:
        if isinstance(column, Buffer) or isinstance(row, int):
            return column[row]  # type: ignore[index]
        if len(set(column)) == 1:
            return column[0]
        kind = Kind.INDEX if all(isinstance(x, int) for x in column) else Kind.REAL
        return node("table", kind, tuple(column), kind, row)


@dataclass(eq=False)
class Argument:
    """A C-contiguous array of the caller's: the kernel's reals, or int64 where read as indices."""

    position: int

    def real(self, index: Index) -> Value:
        """An element, in every lane."""
        return current().record("read", Kind.REAL, self, index)

    def integer(self, index: Index) -> Value:
        return current().record("read", Kind.INDEX, self, index)

    def claim(self, index: Index) -> Value:
        """Add one to an integer element, atomically among threads, and return what it was."""
        return current().record("claim", Kind.INDEX, self, index)

    def read_row(self, row: Index, buffer: Buffer, lane: Value) -> None:
        """Copy a row of `buffer.size` reals into one lane of the buffer."""
        current().record("read_row", Kind.EFFECT, buffer, lane, self, row)

    def write_row(self, row: Index, buffer: Buffer, lane: Value) -> None:
        current().record("write_row", Kind.EFFECT, self, row, buffer, lane)
