"""The tracer and the code it generates, against NumPy."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from traced import run_traced

from canter.jit import flow, ops
from canter.jit.emit import emit
from canter.jit.graph import tracing
from canter.jit.memory import Argument, Buffer, Kept, Lookup, Variable

PRECISIONS = [np.float32, np.float64]


@pytest.fixture
def trace():
    with tracing(4, np.dtype(np.float64)) as trace:
        yield trace


def test_zeros_and_ones_fold_and_equal_expressions_are_shared(trace):
    x, y = Buffer(2).get()
    assert x * 0 == 0
    assert x - x == 0
    assert x * 1 + 0 is x
    assert 0.5 * (2 * x) is x
    assert x * y is y * x
    assert (-x) * (-y) is x * y
    assert -(x - y) is y - x
    assert ops.where(x < y, 2.0, 2.0) == 2.0


def test_a_traced_value_has_no_truth(trace):
    with pytest.raises(TypeError, match=r"ops\.where"):
        bool(Buffer(1)[0] > 0)


def test_a_value_cannot_leave_its_branch(trace):
    x = Buffer(1)[0]
    with flow.when(flow.any_lane(x > 0)):
        inside = x * x
    assert x * x is not inside
    with pytest.raises(ValueError, match="Kept"):
        inside + 1


def test_what_the_caller_never_sees_is_not_compiled(trace):
    used, unused = Buffer(1), Buffer(1)
    with flow.count(3) as lane:
        unused[0] = ops.sqrt(unused[0])
        used[0] = abs(used[0])
        Argument(0).write_row(0, used, lane)
    text, _ = emit(trace)
    assert "fabs" in text
    assert "sqrt" not in text


OPERATIONS = [
    *(operator.add, operator.sub, operator.mul, ops.minimum, ops.maximum),
    lambda a, b: -a + b,
    lambda a, b: a / (1 + b * b),
    lambda a, b: ops.sqrt(1 + abs(a)) * b,
    lambda a, b: ops.sin(a) - ops.cos(b),
]
programs = st.lists(
    st.tuples(st.sampled_from(OPERATIONS), st.integers(), st.integers()), max_size=25
)


@settings(max_examples=60)
@given(programs)
def test_random_programs_compute_what_numpy_does(program):
    def evaluate(inputs):
        values = [0.0, 1.0, -1.0, 0.5, *inputs]
        for operation, a, b in program:
            values.append(
                ops.clip(operation(values[a % len(values)], values[b % len(values)]), -9, 9)
            )
        return values

    inputs = np.random.default_rng(0).normal(size=(16, 3))
    ours = run_traced(lambda x: {"values": evaluate(x)}, inputs)["values"]
    # Regrouped sums round differently, and each of 25 operations can magnify that.
    assert_allclose(ours.T, np.broadcast_arrays(*evaluate(inputs.T)), atol=1e-9)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_the_polynomials_are_as_precise_as_their_arguments(dtype):
    angle = np.linspace(-40, 40, 4001).astype(dtype)[:, None]
    ours = run_traced(
        lambda x: {"sin": ops.sin(x), "cos": ops.cos(x), "atan": ops.arctan2(x, 2.0)},
        angle,
        dtype=dtype,
    )
    exact, epsilon = angle.astype(np.longdouble), np.finfo(dtype).eps
    assert (abs(ours["sin"] - np.sin(exact)) <= 4 * epsilon * np.minimum(abs(exact), 99)).all()
    assert (abs(ours["cos"] - np.cos(exact)) <= 4 * epsilon * (1 + abs(exact))).all()
    assert_allclose(ours["atan"], np.arctan2(exact, 2), atol=8 * epsilon)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_exp_is_as_precise_as_its_argument_over_the_whole_range(dtype):
    limits = np.finfo(dtype)
    wide = np.linspace(np.log(2 * limits.tiny), np.log(limits.max) - 1e-3, 4001)
    ends = [-np.inf, -1e30, np.log(limits.tiny) - 1, np.log(limits.max) + 0.01, np.inf, np.nan]
    x = np.concatenate([ends, wide, np.linspace(-2, 2, 4001)]).astype(dtype)
    ours = run_traced(lambda x: {"exp": ops.exp(x[0])}, x[:, None], dtype=dtype)["exp"]
    assert_array_equal(ours[:6], [0, 0, 0, np.inf, np.inf, np.nan])
    error = abs(ours[6:] / np.exp(x[6:].astype(np.longdouble)) - 1)
    assert (error <= limits.eps * (2 + abs(x[6:]))).all()


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_nan_passes_through_clipping_and_fails_every_comparison(dtype):
    def check(x):
        compared = [x[0] < 1, x[0] <= 1, x[0] > 1, x[0] >= 1]
        return {"clipped": ops.clip(x, -1, 1), "true": [ops.where(c, 1, 0) for c in compared]}

    ours = run_traced(check, np.array([[np.nan], [1], [np.inf]]), dtype=dtype)
    assert_array_equal(ours["clipped"].ravel(), [np.nan, 1, 1])
    assert_array_equal(ours["true"], [[0, 0, 0, 0], [0, 1, 0, 1], [0, 0, 1, 1]])


def test_loops_run_until_every_lane_is_done():
    def halvings(x):
        value, count = Variable(x[0]), Variable(0.0)
        with flow.repeat() as loop:
            large = value.get() >= 2
            value.set(ops.where(large, value.get() / 2, value.get()))
            count.set(count.get() + ops.where(large, 1, 0))
            loop.again_if(flow.any_lane(large))
        return {"count": count.get()}

    numbers = np.random.default_rng(0).uniform(1, 1000, (40, 1))
    assert_array_equal(run_traced(halvings, numbers)["count"], np.log2(numbers[:, 0]) // 1)


def test_branches_run_for_whole_groups_or_not_at_all():
    def branches(x):
        positive = flow.any_lane(x[0] > 0)
        with flow.when(positive):
            kept = Kept([x[0] * 3, 7.0])
        assert kept.get()[1] == 7.0
        return {"result": flow.update_when(positive, x, lambda old: old + kept.get()[0])}

    inputs = np.repeat([-1.0, 2.0], 16)[:, None]
    assert_array_equal(run_traced(branches, inputs)["result"][:, 0], np.repeat([-1, 8], 16))


def test_a_lookup_picks_constants_and_values_by_a_traced_index():
    def weighted(x):
        rows, total = Lookup([(2.0, x[0], 0.0), (3.0, x[1], 0.0), (5.0, 1.0, 0.0)]), Variable(0.0)
        with flow.count(3) as index:
            weight, value, zero = rows[index]
            assert zero == 0.0
            total.set(total.get() + weight * value)
        return {"total": total.get()}

    inputs = np.arange(20.0).reshape(10, 2)
    assert_array_equal(run_traced(weighted, inputs)["total"], inputs @ [2, 3] + 5)
