"""Find what the caller's arrays depend on, so that general code pays only for what a task reads."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from canter.jit.graph import Block, Kind, Value
from canter.jit.memory import Argument, Buffer


def walk(block: Block) -> Iterator[Value]:
    for item in block.items:
        if isinstance(item, Block):
            yield from walk(item)
        else:
            yield item


def prune(root: Block) -> None:
    """Remove every value, write, branch and loop that has no effect outside the kernel."""
    writes: dict[Buffer, list[Value]] = defaultdict(list)
    pending: list[Any] = []
    for value in walk(root):
        if value.kind is Kind.EFFECT or value.op == "claim":
            destination = value.args[0]
            (pending if isinstance(destination, Argument) else writes[destination]).append(value)

    live: set[Value | Block | Buffer] = set()
    while pending:
        item = pending.pop()
        if not isinstance(item, Value | Block | Buffer) or item in live:
            continue
        live.add(item)
        if isinstance(item, Value):
            pending += (*item.args, item.block)
        elif isinstance(item, Block):
            pending += (item.condition, item.parent)
        else:
            pending += writes[item]
    _keep(root, live)


def _keep(block: Block, live: set[Any]) -> None:
    block.items = [item for item in block.items if item in live]
    for item in block.items:
        if isinstance(item, Block):
            _keep(item, live)
