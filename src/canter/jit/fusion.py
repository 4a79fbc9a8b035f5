"""Turn trees of sums and products into chains of fused multiply-adds.

`a + (b*c - d*e)` is four operations as written and two as a chain. LLVM would regroup it only
under fast-math flags that also let it assume NaN away, so it is done here. Terms that are ready
first are added first, which shortens the path through the solver's long dependent chains.
"""

from collections import Counter
from dataclasses import dataclass

from canter.jit.graph import Block, Kind, Scalar, Value
from canter.jit.liveness import prune, walk

_SUM_OPS = ("add", "subtract", "negate")
_CYCLES = {"reciprocal": 18, "sqrt": 20, "negate": 0, "load": 0}  # rough; all others take 4


@dataclass(frozen=True)
class Term:
    negative: bool
    factors: tuple[Scalar, ...]  # one or two


def fuse(root: Block) -> None:
    """Rewrite each outermost sum as a "sum" of its terms' factors, then the terms themselves."""
    prune(root)
    values = list(walk(root))
    uses = Counter(arg for value in values for arg in value.args if isinstance(arg, Value))
    inner = {
        arg
        for value in values
        if _is_sum(value)
        for arg in value.args
        if _is_sum(arg) and arg.block is value.block and uses[arg] == 1
    }
    ready: dict[Scalar, int] = {}
    chains: dict[Value, list[Term]] = {}
    for value in values:
        if value in inner:
            continue
        if _is_sum(value):
            chains[value], ready[value] = _chain(_terms(value, inner), ready)
        else:
            inputs = (ready.get(arg, 0) for arg in value.args if isinstance(arg, Value))
            ready[value] = max(inputs, default=0) + _CYCLES.get(value.op, 4)
    for value, chain in chains.items():
        value.op = "sum"
        value.args = (*(factor for term in chain for factor in term.factors), chain)
    prune(root)


def _is_sum(x: Scalar) -> bool:
    return isinstance(x, Value) and x.kind is Kind.REAL and x.op in _SUM_OPS


def _terms(total: Value, inner: set[Value]) -> list[Term]:
    terms = []
    pending: list[tuple[bool, Scalar]] = [(False, total)]
    while pending:
        negative, x = pending.pop()
        if x is total or x in inner:
            *kept, last = x.args
            pending.append((negative ^ (x.op != "add"), last))
            pending += [(negative, arg) for arg in kept]
        elif isinstance(x, Value) and x.op == "multiply" and x.block is total.block:
            terms.append(Term(negative, x.args))
        else:
            terms.append(Term(negative, (x,)))
    return terms


def _chain(terms: list[Term], ready: dict[Scalar, int]) -> tuple[list[Term], int]:
    """The order in which to add the terms, and the cycle at which their sum is ready."""

    def arrival(term: Term) -> int:
        return max(ready.get(factor, 0) for factor in term.factors)

    terms = sorted(terms, key=arrival)
    # A chain that starts from a product needs one more instruction than one that does not.
    first = min(terms, key=lambda term: len(term.factors))
    terms.remove(first)
    cycle = arrival(first) + 4 * (len(first.factors) - 1)
    for term in terms:
        cycle = max(cycle, arrival(term)) + 4
    return [first, *terms], cycle
