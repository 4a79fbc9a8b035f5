"""Branches and loops. All lanes take the same path, so conditions are flags, not masks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from canter.jit.graph import Block, Kind, Scalar, Value, current, node
from canter.jit.memory import Buffer, Variable, Vector


def any_lane(mask: Scalar) -> Value:
    return node("any_lane", Kind.FLAG, mask)


def only(lane: Value) -> Value:
    """The mask of one lane."""
    return node("only", Kind.MASK, lane)


def as_real(index: Value) -> Value:
    return node("as_real", Kind.REAL, index)


def group() -> Value:
    """Which group of lanes this is, among those that the kernel was launched on."""
    return node("group", Kind.INDEX)


@contextmanager
def _nested(block: Block) -> Iterator[Block]:
    trace = current()
    parent = block.parent = trace.block
    trace.block = block
    yield block
    trace.block = parent
    parent.items.append(block)


@contextmanager
def when(flag: Value) -> Iterator[None]:
    """Run the body if the flag holds. Results leave it through memory."""
    with _nested(Block(condition=flag)) as block:
        yield
    block.close()


def update_when(flag: Value, values: Vector, update: Callable[[Vector], Vector]) -> Vector:
    """`update(values)` if the flag holds, else `values`, without a trip through memory."""
    with _nested(Block(condition=flag)) as block:
        pairs = list(zip(update(values).flat, values.flat, strict=True))
    merged = {
        (new, old): old if new == old else current().record("merge", Kind.REAL, new, old, block)
        for new, old in dict.fromkeys(pairs)
    }
    block.close()
    return np.array([merged[pair] for pair in pairs], dtype=object).reshape(values.shape)


class Loop:
    """The body of `repeat`, which ends by calling `again_if`."""

    def __init__(self, block: Block, index: Value):
        self._block = block
        self.index = index  # how many times the body has run before

    def again_if(self, flag: Value) -> None:
        self._block.condition = flag


@contextmanager
def repeat() -> Iterator[Loop]:
    """Run the body at least once. After the loop, its values are those of the last pass."""
    passes = Variable(0, Kind.INDEX)
    with _nested(Block(is_loop=True)) as block:
        index = passes.get()
        passes.set(index + 1)
        yield Loop(block, index)


@contextmanager
def count(times: int | Value) -> Iterator[Value]:
    """Run the body for each index below `times`, which must be positive if it is a constant."""
    with when(times > 0) if isinstance(times, Value) else nullcontext(), repeat() as loop:
        yield loop.index
        loop.again_if(loop.index + 1 < times)


@contextmanager
def lanes_of(mask: Value) -> Iterator[Value]:
    """Run the body for the index of each lane in the mask."""
    with count(current().width) as lane, when(any_lane(mask & only(lane))):
        yield lane


def fill(buffer: Buffer, value: Scalar, mask: Scalar) -> None:
    with count(buffer.size) if buffer.size > 1 else nullcontext(0) as index:
        buffer.put(index, value, mask)
