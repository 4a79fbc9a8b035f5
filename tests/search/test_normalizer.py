import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from canter.search.normalizer import Normalizer


def merge(normalizer, episodes):
    counts = np.array([len(episode) for episode in episodes])
    means = np.array([episode.mean(axis=0) for episode in episodes])
    m2s = np.array([episode.var(axis=0) * len(episode) for episode in episodes])
    return normalizer.merged(counts, means, m2s)


def test_it_starts_as_the_identity():
    fresh = Normalizer.identity(2)
    assert_array_equal([fresh.mean, fresh.scale], [[0, 0], [1, 1]])


@given(st.lists(st.lists(st.integers(1, 30), min_size=1, max_size=5), min_size=1, max_size=4))
def test_merged_moments_are_those_of_all_observations(lengths):
    rng = np.random.default_rng(0)
    batches = [[rng.normal([0, 1e6], [5, 1], (n, 2)) for n in batch] for batch in lengths]
    normalizer = Normalizer.identity(2)
    for batch in batches:
        normalizer = merge(normalizer, batch)
    everything = np.concatenate([episode for batch in batches for episode in batch])
    assert normalizer.count == len(everything)
    assert_allclose(normalizer.mean, everything.mean(axis=0), 1e-12)
    # An offset of 1e6 leaves ten digits. Sums of raw squares would keep four.
    assert_allclose(normalizer.m2 / normalizer.count, everything.var(axis=0), 1e-8, 1e-12)


def test_an_input_whose_variance_is_under_the_floor_is_zeroed():
    episode = np.array([[7.0, 0.9e-4, 1.1e-4, 2.0], [7.0, -0.9e-4, -1.1e-4, -2.0]])
    scale = merge(Normalizer.identity(4), [episode]).scale
    assert_allclose(scale, [0, 0, 1 / 1.1e-4, 0.5], 1e-14)


def test_no_episodes_change_nothing():
    fresh = Normalizer.identity(2)
    assert fresh.merged(np.zeros(0, int), np.zeros((0, 2)), np.zeros((0, 2))) is fresh
