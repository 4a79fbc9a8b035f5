import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from canter.search.randomness import Stream, draw_deltas, episode_seeds

seeds = st.integers(0, 2**32 - 1)


@given(st.integers(0, 20), st.integers(1, 10), st.integers(0, 9), st.sampled_from([1, 7, 5000]))
def test_a_direction_does_not_depend_on_which_others_are_drawn(first, count, gap, size):
    rows = [range(first, first + count), range(first + count + gap, first + 2 * count + gap)]
    (whole,) = draw_deltas(1, 5, [range(50)], size)
    assert_array_equal(draw_deltas(1, 5, rows, size), whole[np.array(rows)])


def test_directions_are_standard_normal_and_independent_across_seeds_and_iterations():
    draws = [draw_deltas(seed, i, [range(100)], 100).ravel() for seed in (0, 1) for i in (0, 1)]
    # Five standard errors of 10,000 samples.
    assert np.abs(np.mean(draws, axis=1)).max() < 0.05
    assert np.abs(np.cov(draws) - np.eye(4)).max() < 0.071


@given(seeds, st.integers(0, 10**13), st.sampled_from(Stream))
def test_a_seed_names_its_stream_so_streams_are_disjoint_even_in_32_bits(seed, start, stream):
    drawn = episode_seeds(seed, stream, 50, start)
    assert set((drawn.astype(np.uint32) % 8).tolist()) == {stream}
    assert len(set(drawn.tolist())) == 50
    assert drawn.max() < 2**63


@given(seeds)
def test_a_stream_goes_on_where_it_left_off(seed):
    whole = episode_seeds(seed, Stream.SEARCH, 10)
    assert_array_equal(episode_seeds(seed, Stream.SEARCH, 4, start=6), whole[6:])


def test_neighbouring_runs_share_no_episodes():
    drawn = [episode_seeds(seed, Stream.SEARCH, 10_000) for seed in range(10)]
    assert len(np.unique(drawn)) == 100_000
