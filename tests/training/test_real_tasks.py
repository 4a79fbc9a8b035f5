"""The promises, on real environments in real worker processes."""

import gymnasium
import numpy as np
import pytest
from toy import assert_same_run

import canter
from canter import InputError, RunError
from canter.search.randomness import Stream, episode_seeds

DRIFT = "odd_envs:Odd/Drift-v0"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def cartpole(tmp_path_factory):
    out = tmp_path_factory.mktemp("cartpole")
    return canter.train("CartPole-v1", target=475, out=out, videos=0, workers=2)


def test_cartpole_is_solved(cartpole):
    assert cartpole.result.stopped == "target"
    assert cartpole.score >= 475


def test_the_score_is_what_a_user_gets_from_the_saved_policy():
    run = canter.train("Pendulum-v1", iterations=2, directions=4, videos=0, workers=1)
    policy, env = canter.load(run.path), gymnasium.make("Pendulum-v1")
    seeds = episode_seeds(0, Stream.SCORE, 5).tolist()
    for seed, scored in zip(seeds, run.result.score_returns, strict=False):
        observation, _ = env.reset(seed=seed % 2**32)
        rewards, over = [], False
        while not over:
            observation, reward, _, over, _ = env.step(policy(observation))
            rewards.append(reward)
        assert sum(rewards) == pytest.approx(scored, rel=1e-12)


@pytest.mark.parametrize("engine", ["gymnasium", "auto"])
def test_workers_and_a_resume_do_not_change_a_bit(engine):
    settings = {"engine": engine, "directions": 6, "episode_length": 40, "videos": 0}
    alone = canter.train("Hopper-v5", iterations=7, workers=1, noise=0.5, **settings)
    paused = canter.train("Hopper-v5", iterations=6, workers=2, noise=0.5, **settings)
    assert_same_run(canter.resume(paused, iterations=7, workers=3), alone)


def test_mountain_car_has_no_signal_and_no_nan(caplog):
    run = canter.train("MountainCar-v0", iterations=1, directions=1, noise=1e-30, videos=0)
    assert run.score == -200
    assert "No signal" in caplog.text
    assert "standing still" in caplog.text


def test_a_robot_that_only_collects_its_alive_bonus_is_called_out(caplog):
    assert canter.train(DRIFT, iterations=2, noise=100, videos=0, workers=1).score == 10
    assert "set alive_shift" in caplog.text


def test_a_nan_reward_is_counted_as_diverged(caplog):
    run = canter.train(DRIFT, env_args={"fault": "nan_reward"}, iterations=2, videos=0, workers=1)
    assert run.metrics["diverged"].tolist() == [32, 32]
    assert np.isfinite(run.score)
    assert "NaN" in caplog.text


def test_an_environment_that_raises_shows_its_error_and_loses_nothing():
    doomed = int(episode_seeds(0, Stream.SEARCH, 1, start=2 * 32)[0]) % 2**32
    faulty = {"fault": "raise", "only_seed": doomed}
    with pytest.raises(RunError, match="the knee came off") as raised:
        canter.train(DRIFT, env_args=faulty, iterations=5, out="run", videos=0)
    assert raised.value.__notes__ == ["Continue the run with: canter resume run"]
    assert canter.resume("run", iterations=2).result.iterations == 2


def test_a_task_that_cannot_be_made_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="no argument 'gravty'"):
        canter.train("Pendulum-v1", env_args={"gravty": 1})
    assert list(tmp_path.iterdir()) == []


def test_a_policy_on_a_task_that_it_does_not_fit(cartpole):
    with pytest.raises(InputError, match=r"maps 4 inputs to 2 outputs.* has 3 and 1"):
        canter.evaluate(cartpole, task="Pendulum-v1", workers=1)


def test_a_policy_file_can_be_scored_on_another_version(cartpole):
    score = canter.evaluate(cartpole.path / "policy.npz", task="CartPole-v0", episodes=3, workers=1)
    assert score.returns.tolist() == [200] * 3
