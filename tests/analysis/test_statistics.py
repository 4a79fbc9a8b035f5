"""Against SciPy, and by hand."""

import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from canter.analysis.statistics import bootstrap, interquartile_mean, median, proportion


@given(st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=40))
def test_the_interquartile_mean_is_scipys_trimmed_mean(values):
    assert interquartile_mean(np.array(values)) == pytest.approx(
        stats.trim_mean(values, 0.25), abs=1e-9
    )


@given(st.integers(1, 200), st.floats(0, 1))
def test_the_success_rate_has_wilsons_interval(trials, share):
    successes = round(share * trials)
    theirs = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert proportion(successes, trials) == pytest.approx((successes / trials, *theirs), abs=1e-6)


def test_the_interval_of_the_median_is_that_of_the_exact_bootstrap():
    """Of 0 to 100, a resample's median is at most k if 51 of its draws are."""
    _, *ends = bootstrap(median, range(101))
    for end, share in zip(ends, (0.025, 0.975), strict=True):
        below, within = stats.binom.sf(50, 101, np.array([end, end + 1]) / 101)
        assert below - 0.007 < share < within + 0.007  # three standard errors of 5000 resamples


def test_the_interval_of_the_interquartile_mean_is_scipys():
    values = np.random.default_rng(1).normal(3000, 500, 200)
    trimmed = partial(stats.trim_mean, proportiontocut=0.25)
    low, high = stats.bootstrap([values], trimmed, method="percentile", rng=2).confidence_interval
    ours = bootstrap(interquartile_mean, values)
    # Other draws move an end by about 1% of the interval.
    assert ours[1:] == pytest.approx((low, high), abs=0.05 * (high - low))
    assert ours == bootstrap(interquartile_mean, values)


def test_seeds_that_never_got_there_stay_in_the_median():
    assert bootstrap(median, [1, 2, 3, math.inf, math.inf]) == (3, 1, math.inf)
    assert bootstrap(median, [1, math.inf, math.inf]).value == math.inf


def test_one_seed_has_no_interval():
    value, *interval = bootstrap(median, [5])
    assert value == 5
    assert np.isnan(interval).all()
