"""Every format against Python's `Policy`, on ordinary, extreme and broken inputs."""

import json
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from export.running import exported, random_policy
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from trained import trained_policy

from canter.export import FORMATS
from canter.network import Network
from canter.policy import Policy
from canter.spaces import Spaces

BIGGEST = float(np.finfo(np.float32).max)
# Both sides sum in float64 and then round to float32, perhaps to neighbours. Near zero, what is
# left is the rounding of the sums themselves: 1e-16 of terms that here reach 1e4.
SAME = {"rtol": float(np.finfo(np.float32).eps), "atol": 1e-12}


def numbers(count):
    return Box(-np.inf, np.inf, (count,), np.float64)


MIXED = Dict(
    arm=Box(-0.1, 0.1, (2, 2), np.float64),
    gear=Discrete(3, start=-1),
    lamps=MultiBinary(2),
    rest=Tuple([MultiDiscrete([2, 4], start=[5, 0]), Box(-7, 9, (2,), np.int32)]),
)
SHAPES = {
    "linear": (numbers(9), Box(-0.4, 0.4, (3,)), Network()),
    "smallest": (numbers(1), Box(-1, 1, ()), Network(1)),
    "bias, unbounded": (numbers(5), numbers(2), Network(bias=True)),
    "hidden, discrete": (numbers(6), Discrete(4), Network(8, bias=True)),
    "whole numbers": (numbers(4), Box(-(2**62), 2**62, (3,), np.int64), Network()),
    "mixed": (numbers(7), MIXED, Network(5, bias=True)),
}


@pytest.fixture(scope="module", params=FORMATS)
def format(request):
    return request.param


@pytest.fixture(scope="module", params=SHAPES)
def pair(request, format, tmp_path_factory):
    policy = random_policy(*SHAPES[request.param])
    return policy, exported(policy, format, tmp_path_factory.mktemp("pair"))


def flat(action):
    if isinstance(action, dict | tuple):
        parts = action.values() if isinstance(action, dict) else action
        return np.concatenate([flat(part) for part in parts])
    return np.ravel(action).astype(np.float64)


def pythons(policy, batch):
    return np.clip([flat(policy(obs)) for obs in batch], -BIGGEST, BIGGEST)


def near_the_mean(policy, count, seed=0):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(count, len(policy.mean))) * 10 ** random.uniform(-2, 1, (count, 1))
    return (policy.mean + noise / np.where(policy.scale, policy.scale, 1)).astype(np.float32)


def by_hand(weights, actions, mean=0.0, scale=1.0):
    weights = np.array(weights, np.float64)
    ones = np.ones(weights.shape[1])
    spaces = Spaces.of(numbers(len(ones)), actions)
    return Policy(weights.ravel(), mean * ones, scale * ones, spaces, "Made-up-v0")


def test_ordinary_inputs_give_pythons_actions(pair):
    policy, controller = pair
    batch = near_the_mean(policy, 200)
    actions, faults = controller(batch)
    assert actions.dtype == np.float32
    assert_allclose(actions, pythons(policy, batch), **SAME)
    assert len(np.unique(actions, axis=0)) > 1
    assert not faults.any()


def test_any_bits_give_pythons_action_with_the_mean_for_each_fault(pair):
    policy, controller = pair
    outputs = controller.manifest["outputs"]
    low, high = ([output[end] for output in outputs] for end in ("low", "high"))
    edges = st.sampled_from([BIGGEST, -BIGGEST, np.nan, np.inf, -np.inf, 2.0**-149])

    @settings(max_examples=20)
    @given(arrays(np.float32, (4, policy.spaces.inputs), elements=st.floats(width=32) | edges))
    def check(batch):
        actions, faults = controller(batch)
        is_sound = np.isfinite(batch)
        assert_allclose(actions, pythons(policy, np.where(is_sound, batch, policy.mean)), **SAME)
        assert ((low <= actions) & (actions <= high)).all()
        assert_array_equal(faults, (~is_sound & (policy.scale != 0)).sum(axis=1))

    check()


def test_the_test_vectors_are_pythons_answers_and_cover_the_hard_cases(pair):
    policy, controller = pair
    cases = json.loads((controller.folder / "test_vectors.json").read_text())["cases"]
    batch = np.array([list(map(float, case["obs"])) for case in cases])
    expected = pythons(policy, np.where(np.isfinite(batch), batch, policy.mean))
    assert_allclose([case["action"] for case in cases], expected, **SAME)
    assert_allclose(controller(batch)[0], expected, **SAME)
    assert_array_equal(controller(batch)[1], [case["faults"] for case in cases])
    assert np.isnan(batch).any() and np.isinf(batch).any() and (abs(batch) == BIGGEST).any()


def test_terms_that_would_overflow_float32_keep_their_sign(format, tmp_path):
    """In float32 both terms are infinite, and their sum is NaN."""
    policy = by_hand([[2, -1], [1, -2]], Box(-1, 1, (2,)), scale=1e4)
    assert_array_equal(exported(policy, format, tmp_path)([[BIGGEST, BIGGEST]])[0], [[1, -1]])


def test_a_mean_between_two_floats_is_not_rounded_before_a_large_scale(format, tmp_path):
    """With a float32 mean, which is 1000, the action would be zero."""
    policy = by_hand([[1]], Box(-1, 1, (1,)), mean=1000 + 2**-16, scale=2**13)
    controller = exported(policy, format, tmp_path)
    assert_array_equal(controller([[1000]])[0], [[-1 / 8]])
    assert "obs[0] varies so little" in controller.manifest["notes"][-1]


def test_a_dead_sensor_does_not_throw_the_motors_to_their_stops(format, tmp_path):
    policy = by_hand([[1, 1], [1, 0]], Box(-1, 1, (2,)))
    assert_array_equal(policy([0.25, np.nan]), [0.25, 0.25])
    actions, faults = exported(policy, format, tmp_path)([[0.25, np.nan], [np.inf, -np.inf]])
    assert_array_equal(actions, [[0.25, 0.25], [0, 0]])
    assert_array_equal(faults, [1, 2])


def test_bounds_hold_where_float32_would_round_them_outwards(format, tmp_path):
    space = Box(np.array([-0.1, 0.7, 0.1]), np.array([0.1, 0.9, 0.1]), dtype=np.float64)
    controller = exported(by_hand([[1], [1], [1]], space), format, tmp_path)
    actions = controller([[-5], [5]])[0].astype(np.float64)
    assert ((space.low < actions) & (actions < space.high))[:, :2].all()
    assert_array_equal(actions[:, 2], np.float32(0.1))
    assert "bounds of action[2]" in controller.manifest["notes"][-1]


def test_halves_round_to_even_and_the_first_of_equal_choices_wins(format, tmp_path):
    policy = by_hand([[1], [0], [1], [1]], Tuple([Box(-9, 9, (), np.int8), Discrete(3)]))
    actions, _ = exported(policy, format, tmp_path)([[-2.5], [-1.5], [0], [0.5], [1.5], [2.5]])
    assert_array_equal(actions.T, [[-2, -2, 0, 0, 2, 2], [0, 0, 0, 1, 1, 1]])


def test_an_observation_is_laid_out_as_gymnasium_flattens_it(format, tmp_path):
    policy = random_policy(MIXED, numbers(3))
    policy = replace(policy, scale=np.ones_like(policy.scale))
    controller = exported(policy, format, tmp_path)
    MIXED.seed(0)
    for observation in (MIXED.sample() for _ in range(10)):
        observation["arm"] = observation["arm"].astype(np.float32)
        obs = gymnasium.spaces.flatten(MIXED, observation)
        assert_allclose(controller([obs])[0][0], policy(observation), **SAME)
        for entry in controller.manifest["inputs"]:
            value = observation
            for key in entry["path"]:
                value = value[key]
            is_one_hot = entry["choice"] is not None
            assert obs[entry["index"]] == (value == entry["choice"] if is_one_hot else value)


def test_no_test_vector_hangs_on_the_order_of_a_sum(tmp_path):
    """Huge equal inputs cancel here, and a fused multiply-add leaves 1e21 of them."""
    policy = by_hand([[0.3, -0.3]], Box(-1, 1, (1,)), scale=1.7)
    vectors = (exported(policy, "numpy", tmp_path).folder / "test_vectors.json").read_text()
    assert "one input 3.4e+38" in vectors and "all inputs 3.4e+38" not in vectors


def test_fast_math_does_not_optimise_the_guard_away(tmp_path):
    controller = exported(by_hand([[1, 1]], numbers(1)), "c", tmp_path, ["-O3", "-ffast-math"])
    actions, faults = controller([[np.nan, 2], [3, -np.inf]])
    assert (actions.tolist(), faults.tolist()) == ([[2], [3]], [1, 1])


def test_numpy_keeps_float64_inputs_and_takes_any_batch_shape(tmp_path):
    policy = random_policy(numbers(3), Box(-1e6, 1e6, (2,)))
    run = exported(policy, "numpy", tmp_path).run
    obs = policy.mean + 1e-9  # lost in float32
    assert_allclose(run(obs)[0], policy(obs), **SAME)
    assert run(np.zeros((4, 5, 3)))[0].shape == (4, 5, 2)
    actions, faults = run([1e300, *policy.mean[1:]])  # as C, whose float cannot hold it
    assert (actions.tolist(), faults) == ([0, 0], 1)
    with pytest.raises(ValueError, match=r"shape \(\.\.\., 3\), not \(1,\)"):
        run([0.0])


@pytest.mark.parametrize("robot", ["Hopper", "Humanoid"])
def test_the_compiled_controller_scores_as_python_does(robot, tmp_path):
    """Given the same float32 readings. A gait is chaotic, so float64 ones make another episode."""
    policy = trained_policy(robot)
    controller = exported(policy, "c", tmp_path)

    def play(act):
        with gymnasium.make(policy.task) as env:
            obs, total, is_over = env.reset(seed=0)[0], 0.0, False
            while not is_over:
                obs, reward, *ends, _ = env.step(act(obs.astype(np.float32)))
                total, is_over = total + reward, any(ends)
        return total

    # No tolerance: the sums differ by 1e-16, so one action in about 1e8 rounds another way.
    assert play(lambda obs: controller([obs])[0][0]) == play(policy) > 3000
