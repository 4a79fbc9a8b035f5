from dataclasses import replace
from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from canter.search.ars import Algorithm, demote, perturb, step

PLAIN = {"first_length": 1000, "warmup": 0, "starts": 1, "most_starts": 1, "heat": 1}
V1 = Algorithm(0.6, 0.5, 3, 3, 1000, True, False, shared_resets=False, final_top=3, **PLAIN)
DELTAS = np.array([[1, 0], [0, 2], [1, -1]], np.float32)
RETURNS = np.array([[5.0, 1.0, 2.0], [1.0, 7.0, 2.0]])
ROUNDING = 1e-14  # a handful of float64 operations


def keeping(top):
    return replace(V1, top=top, final_top=top)


def test_policies_are_the_weights_plus_and_minus_the_noise():
    (plus, minus), other = perturb(V1, np.array([[10.0, 20], [0, 0]]), np.array([DELTAS, -DELTAS]))
    assert_array_equal(plus, [[10.5, 20], [10, 21], [10.5, 19.5]])
    assert_array_equal(minus, [[9.5, 20], [10, 19], [9.5, 20.5]])
    assert_array_equal(other, [-DELTAS / 2, DELTAS / 2])
    assert plus.dtype == np.float32


def test_the_warm_up_by_hand():
    warming = replace(V1, directions=64, top=4, final_top=36, first_length=200, warmup=100)
    ages = [0, 25, 50, 100, 10**6]
    assert [warming.top_at(age) for age in ages] == [4, 6, 12, 36, 36]
    assert [warming.length_at(age) for age in ages] == [200, 400, 600, 1000, 1000]


def test_after_the_warm_up_the_step_decays():
    decaying = replace(V1, warmup=10, decay=5)
    assert [decaying.learning_rate_at(age) for age in (0, 10, 15, 25)] == [0.6, 0.6, 0.3, 0.15]
    assert_allclose(step(decaying, 15, DELTAS, RETURNS), step(V1, 15, DELTAS, RETURNS) / 2)


def test_a_step_keeps_as_many_directions_as_its_age_says():
    warming = replace(V1, top=1, final_top=2, warmup=10)
    assert_array_equal(step(warming, 0, DELTAS, RETURNS), step(keeping(1), 0, DELTAS, RETURNS))
    assert_array_equal(step(warming, 10, DELTAS, RETURNS), step(keeping(2), 0, DELTAS, RETURNS))


def test_basic_random_search_by_hand():
    # 4 * (1, 0) - 6 * (0, 2) + 0 * (1, -1) = (4, -12), times 0.6 / 3.
    change = step(replace(V1, divide_by_spread=False), 0, DELTAS, RETURNS)
    assert_allclose(change, [0.8, -2.4], ROUNDING)


def test_v1_by_hand():
    # The six returns have mean 3 and squared deviations 4 + 4 + 1 + 4 + 16 + 1 = 30.
    assert_allclose(step(V1, 0, DELTAS, RETURNS), np.array([0.8, -2.4]) / sqrt(5), ROUNDING)


def test_top_directions_by_hand():
    # The maxima are 5, 7 and 2. The kept returns 5, 1, 1, 7 have variance 27 / 4.
    expected = np.array([4, -12]) * 0.6 / (2 * sqrt(6.75))
    assert_allclose(step(keeping(2), 0, DELTAS, RETURNS), expected, ROUNDING)


def test_directions_rank_by_their_better_episode_not_by_sum_or_difference():
    returns = np.array([[9.0, 8.0, -50.0], [3.0, 7.0, 4.0]])
    # Only the first is kept: a gain of 6 over a spread of 3.
    assert_allclose(step(keeping(1), 0, DELTAS, returns), [1.2, 0], ROUNDING)


@pytest.mark.parametrize("divide", [True, False])
@pytest.mark.parametrize("returns", [[[-200.0] * 3] * 2, [[0.1] * 3] * 2, [[1.0, 2.0, 3.0]] * 2])
def test_ties_give_no_step(returns, divide):
    assert step(replace(V1, divide_by_spread=divide), 0, DELTAS, np.array(returns)) is None


@given(st.integers(0, 999), st.integers(1, 6), st.floats(0.01, 100), st.floats(-100, 100))
def test_the_step_ignores_the_units_of_reward(seed, top, factor, offset):
    rng = np.random.default_rng(seed)
    deltas, returns = rng.standard_normal((6, 6), np.float32), rng.normal(size=(2, 6))
    algorithm = replace(keeping(top), directions=6)
    rescaled = step(algorithm, 0, deltas, returns * factor + offset)
    # An offset 10,000 times the spread costs four digits.
    assert_allclose(rescaled, step(algorithm, 0, deltas, returns), atol=1e-9)


def test_a_step_leaves_its_arguments_alone():
    deltas, returns = DELTAS.copy(), RETURNS.copy()
    perturb(V1, np.zeros((1, 2)), deltas[None])
    step(V1, 0, deltas, returns)
    assert_array_equal(deltas, DELTAS)
    assert_array_equal(returns, RETURNS)


def test_an_episode_that_escapes_its_costs_by_diverging_becomes_the_worst():
    demoted = demote(np.array([-1.0, -90.0, -50.0]), np.array([True, False, False]))
    assert_array_equal(demoted, [-90, -90, -50])
