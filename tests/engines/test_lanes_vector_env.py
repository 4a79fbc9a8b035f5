"""`canter.make_vec` behaves as Gymnasium's own vector environments do."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics
from numpy.testing import assert_allclose, assert_array_equal

import canter
from canter.errors import InputError, UnsupportedError


def rollout(envs, steps, seed=0):
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *envs.single_action_space.shape))
    observations = [envs.reset(seed=seed)[0]]
    observations += [envs.step(np.tile(action, (envs.num_envs, 1)))[0] for action in actions]
    return np.array(observations)


def test_it_steps_terminates_truncates_and_resets_as_sync_vector_env_does():
    kwargs = {"reset_noise_scale": 0.0, "max_episode_steps": 15}
    ours = canter.make_vec("Hopper-v5", 5, precision="float64", **kwargs)
    theirs = gymnasium.make_vec("Hopper-v5", 5, "sync", **kwargs)
    assert isinstance(ours, VectorEnv)
    assert ours.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    ours, theirs = RecordEpisodeStatistics(ours), RecordEpisodeStatistics(theirs)
    assert_allclose(ours.reset(seed=1)[0], theirs.reset(seed=1)[0])
    endings = np.zeros(2)
    for actions in np.random.default_rng(0).uniform(-1.5, 1.5, (100, 5, 3)):
        steps = ours.step(actions), theirs.step(actions)
        for actual, expected in list(zip(*steps, strict=True))[:4]:
            assert actual.dtype == expected.dtype
            assert_allclose(actual, expected, atol=1e-6)
        endings += [steps[0][2].sum(), steps[0][3].sum()]
    assert endings.min() > 3
    assert_allclose(ours.return_queue, theirs.return_queue, atol=1e-6)


def test_environment_i_is_seeded_with_seed_plus_i_whatever_the_others_do():
    with closing(canter.make_vec("Hopper-v5", 37)) as many:
        together = rollout(many, 150, seed=10)
        assert_array_equal(rollout(many, 150, seed=10), together)
        assert not np.array_equal(rollout(many, 0, seed=None), together[:1])
    with closing(canter.make_vec("Hopper-v5", 2)) as few:
        assert_array_equal(rollout(few, 150, seed=[33, 12]), together[:, [23, 2]])
    assert len(np.unique(together[0], axis=0)) == 37


def test_threads_change_nothing():
    one, two = (canter.make_vec("Ant-v5", 600, workers=workers) for workers in (1, 2))
    assert_array_equal(rollout(one, 10), rollout(two, 10))


def test_each_episode_starts_differently():
    starts = rollout(canter.make_vec("HalfCheetah-v5", 3, max_episode_steps=1), 20)[::2]
    assert len(np.unique(starts.reshape(33, -1), axis=0)) == 33


def test_a_reset_mask_leaves_the_others_alone():
    envs, twin = (canter.make_vec("Ant-v5", 3) for _ in range(2))
    before, mask = rollout(envs, 20)[-1], np.array([False, True, False])
    rollout(twin, 20)
    after, _ = envs.reset(options={"reset_mask": mask})
    assert_array_equal((after != before).any(axis=1), mask)
    actions = np.zeros((3, 8))
    assert_array_equal(envs.step(actions)[0][~mask], twin.step(actions)[0][~mask])


def test_results_are_the_callers_to_keep_and_lie_in_their_space():
    envs = canter.make_vec("Walker2d-v5", 4)
    first, _ = envs.reset(seed=0)
    kept = first.copy()
    assert envs.step(envs.action_space.sample())[0] in envs.observation_space
    assert_array_equal(first, kept)
    assert np.isfinite(rollout(NormalizeObservation(envs), 30)).all()


def test_a_diverged_environment_terminates_says_so_and_recovers():
    envs, actions = canter.make_vec("HalfCheetah-v5", 3), np.zeros((3, 6))
    envs.reset(seed=0)
    _, rewards, terminated, _, infos = envs.step(actions + np.array([[0], [np.nan], [0]]))
    assert_array_equal([terminated, infos["diverged"]], [[False, True, False]] * 2)
    assert np.isfinite(rewards).all()
    observations, *_, infos = envs.step(actions)
    assert np.isfinite(observations).all()
    assert not infos


def test_misuse_is_named():
    envs = canter.make_vec("Hopper-v5", 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(np.zeros((2, 3)))
    envs.reset()
    with pytest.raises(InputError, match=r"actions has the shape \(3,\).*\(2, 3\)"):
        envs.step(np.zeros(3))
    with pytest.raises(InputError, match="qvel"):
        envs.set_state(np.zeros((2, 6)), np.zeros((2, 5)))
    with pytest.raises(InputError, match="num_envs=0"):
        canter.make_vec("Hopper-v5", 0)
    with pytest.raises(InputError, match="float16"):
        canter.make_vec("Hopper-v5", precision="float16")
    with pytest.raises(InputError, match="Did you mean 'healthy_reward'"):
        canter.make_vec("Hopper-v5", helthy_reward=1)
    with pytest.raises(InputError, match="nose"):
        canter.make_vec("Ant-v5", main_body="nose")
    with pytest.raises(UnsupportedError, match="CartPole-v1"):
        canter.make_vec("CartPole-v1")
