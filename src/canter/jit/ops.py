"""Mathematical functions that work on floats, NumPy arrays and traced values alike."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeGuard

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from canter.jit.graph import Kind, Scalar, Value, current, node

Function = Callable[..., Scalar]


def _holds_traced(x: Scalar) -> bool:
    return isinstance(x, Value) or (isinstance(x, np.ndarray) and x.dtype.hasobject)


def _is_numeric_array(x: object) -> TypeGuard[NDArray[Any]]:
    return isinstance(x, np.ndarray) and not x.dtype.hasobject


def _traced(numeric: Function) -> Callable[[Function], Function]:
    """Use `numeric` on numbers and the decorated function on traced values, elementwise."""

    def decorate(traced: Function) -> Function:
        @functools.wraps(traced)
        def function(*args: Any) -> Scalar:
            if not any(map(_holds_traced, args)):
                return np.asarray(numeric(*args))[()]
            if any(isinstance(arg, np.ndarray) and arg.ndim for arg in args):
                return np.frompyfunc(function, len(args), 1)(*args)
            return traced(*args)

        return function

    return decorate


@_traced(np.where)
def where(condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
    if not isinstance(condition, Value):
        return if_true if condition else if_false
    if if_true == if_false:
        return if_true
    return node("select", Kind.REAL, condition, if_true, if_false)


@_traced(np.minimum)
def minimum(x: Scalar, bound: Scalar) -> Scalar:
    """NaN if x is NaN."""
    return x if _is(bound, math.inf) else where(less(bound, x), bound, x)


@_traced(np.maximum)
def maximum(x: Scalar, bound: Scalar) -> Scalar:
    """NaN if x is NaN."""
    return x if _is(bound, -math.inf) else where(less(x, bound), bound, x)


def clip(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
    return minimum(maximum(x, low), high)


def _is(x: Scalar, constant: float) -> bool:
    return isinstance(x, float) and x == constant


@_traced(np.less)
def less(a: Scalar, b: Scalar) -> Scalar:
    """`a < b` for arrays too, where NumPy's own operator would ask each result for its truth."""
    return a < b


@_traced(np.logical_not)
def logical_not(mask: Scalar) -> Scalar:
    return ~mask


def all_of(masks: Iterable[Scalar]) -> Scalar:
    return functools.reduce(lambda a, b: a & b, masks, True)


def any_of(masks: Iterable[Scalar]) -> Scalar:
    return functools.reduce(lambda a, b: a | b, masks, False)


def total(values: Iterable[Scalar], start: Scalar = 0.0) -> Scalar:
    """Over the first axis, in order. NumPy's sum rounds differently for one episode than many."""
    if _is_numeric_array(values) and len(values):
        return start + np.add.accumulate(values)[-1]
    return sum(values, start)


def sum_of_squares(values: Iterable[Scalar]) -> Scalar:
    return total(values * values if _is_numeric_array(values) else (x * x for x in values))


@_traced(np.sqrt)
def sqrt(x: Scalar) -> Scalar:
    return node("sqrt", Kind.REAL, x)


@_traced(np.rint)
def rint(x: Scalar) -> Scalar:
    return node("rint", Kind.REAL, x)


# LLVM's vector exp, sin, cos and atan call the scalar ones lane by lane, so these are polynomials.


@_traced(np.exp)
def exp(x: Scalar) -> Scalar:
    """Results too close to the subnormal numbers, which are slow, become zero."""
    limits = np.finfo(current().dtype)
    x = clip(x, limits.minexp * _LN2, (limits.maxexp + 1) * _LN2)
    doublings = rint(x / _LN2)
    rest, reach = x - doublings * _LN2, 0.51 * _LN2
    even, odd = (_even_series(rest, _TWICE_EXP[first::2], reach) for first in (0, 1))
    # One doubling is in the series, or the largest finite results would overflow here.
    return (even + rest * odd) * node("power_of_two", Kind.REAL, doublings - 1.0)


@_traced(np.sin)
def sin(angle: Scalar) -> Scalar:
    half_sin, half_cos = _half_angle(angle)
    return half_sin * half_cos


@_traced(np.cos)
def cos(angle: Scalar) -> Scalar:
    half_sin, _ = _half_angle(angle)
    return 1.0 - half_sin * half_sin


@_traced(np.arctan2)
def arctan2(y: Scalar, x: Scalar) -> Scalar:
    """For x >= 0 only, away from the origin."""
    for _ in range(2):
        x = x + sqrt(x * x + y * y)  # halves the angle
    tangent = y / x
    series = tuple(4 * (-1) ** k / (2 * k + 1) for k in range(_TAYLOR_TERMS))
    return tangent * _even_series(tangent, series, math.tan(math.pi / 8))


def _half_angle(angle: Scalar) -> tuple[Scalar, Scalar]:
    """The sine and cosine of half the angle, each times the root of 2, up to a common sign."""
    turns = angle * (0.5 / math.pi)
    turns = turns - rint(turns)
    return turns * _even_series(turns, _TURN[1::2], 0.5), _even_series(turns, _TURN[::2], 0.5)


_TAYLOR_TERMS = 26
_LN2 = math.log(2)
_TWICE_EXP = tuple(2 / math.factorial(k) for k in range(_TAYLOR_TERMS))
_TURN = tuple(
    math.sqrt(2) * (-1) ** (k // 2) * math.pi**k / math.factorial(k) for k in range(_TAYLOR_TERMS)
)


def _even_series(x: Scalar, series: tuple[float, ...], reach: float) -> Scalar:
    """The sum of series[k] * x^2k, for |x| <= reach."""
    result = 0.0
    for coefficient in reversed(_economize(series, reach * reach, current().dtype)):
        result = result * (x * x) + coefficient
    return result


@functools.cache
def _economize(series: tuple[float, ...], reach: float, dtype: np.dtype[Any]) -> list[float]:
    """The shortest polynomial that equals the series on [0, reach] at this precision."""
    chebyshev = Polynomial(series).convert(domain=[0, reach], kind=Chebyshev)
    trimmed = chebyshev.trim(float(np.finfo(dtype).eps) * abs(series[0]) / 2)
    return [float(c) for c in trimmed.convert(kind=Polynomial).coef]
