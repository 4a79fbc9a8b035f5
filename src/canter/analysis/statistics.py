"""Summaries over seeds, each with its 95% interval."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 5000
MOST_DRAWS = 2**22  # numbers resampled at a time
Z = 1.959964  # the normal distribution's 97.5th percentile

Statistic = Callable[[NDArray[np.float64]], Any]  # over the last axis


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def median(samples: NDArray[np.float64]) -> Any:
    return np.median(samples, axis=-1)


def interquartile_mean(samples: NDArray[np.float64]) -> Any:
    """The mean without the lowest and the highest quarter, each rounded down to whole samples."""
    count = samples.shape[-1]
    return np.sort(samples)[..., count // 4 : count - count // 4].mean(axis=-1)


def bootstrap(statistic: Statistic, values: ArrayLike) -> Estimate:
    """Percentile bootstrap, always with the same draws. Values may be infinite."""
    samples = np.asarray(values, float)
    if len(samples) < 2:
        return UNKNOWN._replace(value=float(samples[0])) if len(samples) else UNKNOWN
    random, batch = np.random.default_rng(0), min(max(MOST_DRAWS // len(samples), 1), RESAMPLES)
    draws = (random.choice(samples, (batch, len(samples))) for _ in range(RESAMPLES // batch))
    estimates = np.concatenate(list(map(statistic, draws)))
    # Interpolating between two infinities would give NaN.
    low, high = np.quantile(estimates, [0.025, 0.975], method="inverted_cdf")
    return Estimate(float(statistic(samples)), float(low), float(high))


def proportion(successes: int, trials: int) -> Estimate:
    """Wilson's interval. Unlike the bootstrap, it does not take 10 of 10 for certainty."""
    share, prior = successes / trials, Z * Z / trials
    centre = (share + prior / 2) / (1 + prior)
    reach = math.sqrt(prior * share * (1 - share) + prior * prior / 4) / (1 + prior)
    return Estimate(share, max(centre - reach, 0.0), min(centre + reach, 1.0))
