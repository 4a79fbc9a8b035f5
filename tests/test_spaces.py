import json
import subprocess
import sys

import numpy as np
import pytest
from gymnasium import spaces as gym
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from canter.errors import InputError
from canter.spaces import MAX_INPUTS, MAX_OUTPUTS, Spaces

seeded = settings(derandomize=True, deadline=None, max_examples=150)
UNIT = gym.Box(-1, 1, (2,))


@st.composite
def boxes(draw):
    shape = draw(array_shapes(min_dims=0, max_dims=2, max_side=3))
    dtype = np.dtype(draw(st.sampled_from(["float32", "float64", "int8", "uint8", "int64"])))
    if dtype.kind == "f":
        bounds = st.floats(-1e6, 1e6, width=dtype.itemsize * 8)
        bounds = bounds.map(lambda x: x + 0.0)  # Gymnasium cannot sample from 0.0 to -0.0
    else:
        bounds = st.integers(0 if dtype.kind == "u" else -100, 100)
    low, high = np.sort(draw(arrays(dtype, (2, *shape), elements=bounds)), axis=0)
    if dtype.kind == "f" and draw(st.booleans()):
        return gym.Box(-np.inf, np.inf, shape, dtype)
    return gym.Box(np.asarray(low), np.asarray(high), shape, dtype)


@st.composite
def multi_discretes(draw):
    shape = draw(array_shapes(max_dims=2, max_side=2))
    counts = draw(arrays(np.int64, shape, elements=st.integers(1, 4)))
    starts = draw(arrays(np.int64, shape, elements=st.integers(-5, 5)))
    return gym.MultiDiscrete(counts, start=starts)


any_space = st.recursive(
    boxes()
    | multi_discretes()
    | st.builds(gym.Discrete, st.integers(1, 5), start=st.integers(-5, 5))
    | st.builds(gym.MultiBinary, st.integers(1, 4)),
    lambda parts: (
        st.builds(gym.Tuple, st.lists(parts, min_size=1, max_size=3))
        | st.builds(gym.Dict, st.dictionaries(st.text(max_size=3), parts, min_size=1, max_size=3))
    ),
    max_leaves=4,
)


@seeded
@given(any_space)
def test_flattening_matches_gymnasium(space):
    spaces = Spaces.of(space, space)
    space.seed(0)
    observation = space.sample()
    assert spaces.inputs == spaces.outputs == gym.flatdim(space)
    assert spaces.flatten(observation).dtype == np.float64
    assert_array_equal(spaces.flatten(observation), gym.flatten(space, observation))


@seeded
@given(any_space)
def test_a_flattened_action_decodes_to_itself(space):
    space.seed(0)
    outputs = gym.flatten(space, space.sample())
    assert_array_equal(gym.flatten(space, Spaces.of(UNIT, space).action(outputs)), outputs)


@seeded
@given(any_space, st.data())
def test_any_outputs_give_an_action_in_the_space(space, data):
    spaces = Spaces.of(UNIT, space)
    dtype = data.draw(st.sampled_from([np.float32, np.float64]))
    action = spaces.action(data.draw(arrays(dtype, spaces.outputs)))  # NaN and infinities too
    assert space.contains(action)
    assert np.isfinite(gym.flatten(space, action)).all()


@seeded
@given(any_space, any_space)
def test_spaces_survive_strict_json(observation_space, action_space):
    spaces = Spaces.of(observation_space, action_space)
    assert Spaces.from_json(json.loads(json.dumps(spaces.to_json(), allow_nan=False))) == spaces


def test_a_box_clips_and_a_choice_is_the_largest_output():
    assert_array_equal(Spaces.of(UNIT, UNIT).action(np.array([-3.0, 0.5])), [-1.0, 0.5])
    assert Spaces.of(UNIT, gym.Discrete(3, start=4)).action(np.array([0.1, 0.7, 0.2])) == 5


def test_other_bounds_make_other_spaces():
    assert Spaces.of(UNIT, UNIT) != Spaces.of(UNIT, gym.Box(-2, 2, (2,)))


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (UNIT, np.zeros(3), r"expected the shape \(2,\), got \(3,\)"),
        (UNIT, np.zeros((1, 2)), r"got \(1, 2\)"),
        (UNIT, "words", "could not convert"),
        (UNIT, (np.zeros(2), {}), "does not fit"),
        (gym.Discrete(3, start=1), 0, "from 1 to 3, got 0"),
        (gym.Discrete(3), 0.5, "got 0.5"),
        (gym.Dict(arm=UNIT), {"leg": np.zeros(2)}, "no item 'arm'"),
    ],
)
def test_an_unfit_observation_is_explained(space, observation, message):
    with pytest.raises(InputError, match=message):
        Spaces.of(space, UNIT).flatten(observation)


@pytest.mark.parametrize(
    ("observation_space", "action_space", "message"),
    [
        (gym.Text(5), UNIT, "observation space uses Text"),
        (UNIT, gym.Dict(path=gym.Sequence(UNIT)), "action space uses Sequence"),
        (gym.Box(0, 1, (MAX_INPUTS + 1,)), UNIT, "takes 1 to 4,096"),
        (UNIT, gym.Discrete(MAX_OUTPUTS + 1), "takes 1 to 1,024"),
        (UNIT, gym.Box(0, 1, (0,)), "has 0 numbers"),
    ],
)
def test_an_unsupported_space_is_refused_by_name(observation_space, action_space, message):
    with pytest.raises(InputError, match=message):
        Spaces.of(observation_space, action_space)


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "sphere"},
        {"shape": [3]},
        {"shape": None},
        {"dtype": "object"},
        {"low": [2.0, 2.0]},
        {"low": ["a", "b"]},
        {"high": [float("nan"), 1.0]},
        {"kind": "choices", "dtype": "int64", "counts": [0, 2], "starts": [0, 0]},
        {"kind": "group", "keys": ["a"], "parts": []},
    ],
)
def test_a_damaged_description_is_refused(damage):
    data = Spaces.of(UNIT, UNIT).to_json()
    data["actions"] |= damage
    with pytest.raises(InputError, match="damaged"):
        Spaces.from_json(data)


def test_importing_spaces_does_not_import_gymnasium():
    script = "import sys, canter.spaces; print('gymnasium' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
