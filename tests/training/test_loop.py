"""The loop on toy engines: what it plays, what it learns from it, and what it keeps."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toy import BEST_RETURN, LENGTH, assert_same_policy, assert_same_run, observations, stream_of

import canter
from canter import RunError
from canter.search.randomness import Stream
from canter.training import loop, selection


def in_search(change):
    return lambda batch, played: change(played) if stream_of(batch) == Stream.SEARCH else {}


@pytest.mark.parametrize("variant", [None, "brs", "v1", "v1-t", "v2", "v2-t"])
def test_every_variant_learns(toy, variant):
    top = 4 if variant in (None, "v1-t", "v2-t") else None
    rate = 0.01 if variant == "brs" else 0.02
    run = toy.train(iterations=200, variant=variant, top=top, learning_rate=rate)
    assert run.evaluations["mean_return"][0] < 60
    assert 0.97 * BEST_RETURN < run.score <= BEST_RETURN


def test_v2_follows_the_paper_through_several_iterations(toy):
    run = toy.train(iterations=3, variant="v2-t", noise=0.25)
    weights, seen = np.zeros(6), []
    for batch, row in zip(toy.engine.played(Stream.SEARCH), run.metrics, strict=True):
        so_far = np.concatenate(seen) if seen else np.array([[-1.0] * 3, [1.0] * 3])
        assert_allclose([batch.mean[0], 1 / batch.scale[0]], [so_far.mean(0), so_far.std(0)], 1e-10)
        # The batch and the recorded returns are float32.
        assert_allclose(batch.policies.mean(axis=0), weights, atol=1e-5)
        deltas = (batch.policies[:8] - batch.policies[8:]) / (2 * 0.25)
        plus, minus = row["search_returns"]
        kept = sorted(range(8), key=lambda k: max(plus[k], minus[k]))[-4:]
        spread = np.std([*plus[kept], *minus[kept]])
        weights += 0.05 / (4 * spread) * sum((plus[k] - minus[k]) * deltas[k] for k in kept)
        seen.extend(observations(batch.seeds, LENGTH))
    assert_allclose(run.checkpoint.search.leader.weights, weights, atol=1e-5)
    assert run.checkpoint.search.leader.normalizer.count == 3 * 16 * LENGTH  # no evaluation fed it


def test_v1_never_normalises(toy):
    policy = toy.train(iterations=3, variant="v1-t").policy
    assert_array_equal([policy.mean, policy.scale], [[0] * 3, [1] * 3])


@pytest.mark.parametrize(("variant", "resets"), [(None, 8), ("v2-t", 16)])
def test_only_the_default_search_shares_resets(toy, variant, resets):
    toy.train(iterations=3, variant=variant)
    seeds = np.array([batch.seeds for batch in toy.engine.played(Stream.SEARCH)])
    assert len(np.unique(seeds)) == 3 * resets
    assert np.array_equal(seeds[:, :8], seeds[:, 8:]) == (variant is None)


def test_the_score_is_the_best_policy_on_unseen_full_and_unshaped_stock_episodes(toy):
    run = toy.train(iterations=60, target=90, alive_shift=3, reward_clip=50, episode_length=2)
    *others, scoring = toy.engine.batches + toy.referee.batches
    assert not set(scoring.seeds) & {seed for batch in others for seed in batch.seeds}
    assert scoring.refereed
    assert (len(set(scoring.seeds)), scoring.episode_length) == (100, LENGTH)
    assert_array_equal(scoring.policies[0], canter.load(run).weights)
    assert run.score == toy.referee.play(scoring).returns.mean()
    assert canter.evaluate(run).mean == run.score

    search = toy.engine.played(Stream.SEARCH)[0]
    assert (search.alive_shift, search.reward_clip, search.episode_length) == (3, 50, 2)


def test_rewards_are_not_bounded_unless_asked(toy):
    toy.train(iterations=1)
    assert {batch.reward_bounds for batch in toy.engine.batches} == {(-np.inf, np.inf)}


@pytest.mark.parametrize(("floor", "bounds"), [(0, (0, 4)), (-9, (-4, 4))])
def test_a_reward_floor_applies_to_the_search_alone(toy, floor, bounds):
    toy.train(iterations=1, reward_floor=floor, reward_clip=4)
    for batch in toy.engine.batches + toy.referee.batches:
        in_search = stream_of(batch) == Stream.SEARCH
        assert batch.reward_bounds == (bounds if in_search else (-np.inf, np.inf))


@pytest.mark.parametrize("variant", [None, "v1-t"])
def test_a_policy_can_heed_only_the_first_inputs(toy, variant):
    run = canter.resume(toy.train(iterations=2, inputs=2, variant=variant), iterations=5)
    assert not any(np.any(batch.scale[..., 2]) for batch in toy.engine.batches)
    policy = run.checkpoint.last
    assert_array_equal(policy([1, 2, 3]), policy([1, 2, -8]))
    assert (policy([1, 2, 3]) != policy([1, -2, 3])).all()


@pytest.mark.parametrize("pause", range(1, 14))
def test_a_stop_and_a_resume_leave_no_trace(toy, pause):
    resumed = canter.resume(toy.train(iterations=pause), iterations=14)
    assert_same_run(resumed, toy.train(iterations=14))


def test_the_clock_does_not_change_the_result(toy, monkeypatch):
    unhurried = toy.train(iterations=12)
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    assert_same_run(toy.train(iterations=12), unhurried)


def test_seeds_differ(toy):
    assert toy.train(iterations=3, seed=1).score != toy.train(iterations=3, seed=2).score


@pytest.mark.parametrize("evaluated", [[0, 1], [0, 1, 2, 3, 5, 6], [0, 1, 2, 3, 5, 8]])
def test_a_run_is_evaluated_at_its_start_and_its_end(toy, evaluated):
    run = toy.train(iterations=evaluated[-1])
    assert run.evaluations["iteration"].tolist() == evaluated
    assert run.score > 0


@pytest.mark.parametrize(
    ("stops", "stopped", "iterations"),
    [
        ({"iterations": 4, "steps": 10**6}, "iterations", 4),
        ({"iterations": 40, "steps": 161}, "steps", 3),
        ({"time": 1e-9}, "time", 1),
        ({"callback": lambda progress: progress.iteration == 7}, "callback", 7),
    ],
)
def test_the_first_stop_met_ends_the_run(toy, stops, stopped, iterations):
    result = toy.train(**stops).result
    assert (result.stopped, result.iterations) == (stopped, iterations)
    assert (result.episodes, result.steps) == (16 * iterations, 16 * LENGTH * iterations)


def test_the_callback_hears_of_every_iteration(toy):
    heard = []
    run = toy.train(iterations=4, callback=heard.append)
    assert [progress.fraction for progress in heard] == [0.25, 0.5, 0.75, 1]
    assert [progress.steps for progress in heard] == run.metrics["steps"].tolist()
    assert_allclose(heard[-1].mean_return, run.metrics["returns"][-1].mean(), 1e-6)
    # The fourth iteration is evaluated only because the run stops there, after the callback.
    best_so_far = np.maximum.accumulate(run.evaluations["mean_return"])[[1, 2, 3, 3]]
    assert_array_equal([progress.best_return for progress in heard], best_so_far)


def test_a_task_solved_and_then_lost_keeps_its_best_policy_beside_the_last(toy):
    def betray(played):
        late = len(toy.engine.played(Stream.SEARCH)) > 30
        return {"search_returns": -played.search_returns} if late else {}

    toy.engine.tamper = in_search(betray)
    run = toy.train(iterations=60)
    assert run.result.best_iteration <= 31
    assert run.score > 90 > 50 > canter.evaluate(run.path / "last.npz").mean


def test_evaluations_are_dense_early_and_cheap_in_the_long_run(toy):
    run = toy.train(iterations=3000)
    evaluated = run.evaluations["iteration"]
    assert (np.diff(evaluated) <= np.maximum(1, np.ceil(evaluated[:-1] / 2))).all()
    late = toy.engine.played(Stream.SELECTION)[-(evaluated > 1000).sum() :]
    late_steps = LENGTH * sum(len(batch.seeds) for batch in late)
    assert 0.018 < late_steps / (run.result.steps * 2 / 3) < 0.026  # the closing one is extra


def test_a_long_run_compares_on_more_episodes_and_plays_its_record_again(toy):
    def flatter_the_small(batch, played):
        small = stream_of(batch) == Stream.SELECTION and len(batch.seeds) == 32
        return {"returns": played.returns + 50} if small else {}

    toy.engine.tamper = flatter_the_small
    run = toy.train(iterations=220, directions=128, top=32, learning_rate=0.001)
    sizes = [len(batch.seeds) for batch in toy.engine.played(Stream.SELECTION)]
    assert sizes == sorted(sizes) and set(sizes) == {32, 64, 128}
    assert run.result.best_iteration > 200
    assert run.checkpoint.best.evaluation.mean_return < BEST_RETURN


def test_milestones_are_capped_and_span_the_learning(toy):
    run = toy.train(iterations=1500, learning_rate=0.001)
    returns = np.array([m.evaluation.mean_return for m in run.checkpoint.milestones])
    assert len(returns) == selection.MAX_MILESTONES < len(run.evaluations)
    assert returns[0] == run.evaluations["mean_return"][0]
    assert 0 <= np.diff(returns).min() <= np.diff(returns).max() < np.ptp(returns) / 4
    assert_same_policy(canter.load(max(run.path.glob("milestones/*"))), run.policy)


def test_memory_stays_flat(toy, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0.05)
    held = []

    def watch(progress):
        toy.engine.batches.clear()
        if progress.iteration % 250 == 0:
            gc.collect()  # empties Python's free lists, which take thousands of tuples to fill
        held.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    try:
        toy.train(iterations=2000, callback=watch)
    finally:
        tracemalloc.stop()
    # Keeping the rows of 1,000 iterations would take over 500 kB.
    assert min(held[1500:]) - min(held[500:1000]) < 150_000


def test_tied_returns_skip_the_update_and_are_reported_once(toy, caplog):
    toy.engine.tamper = in_search(lambda played: {"search_returns": np.full(16, -200.0)})
    run = toy.train(iterations=5)
    assert not run.checkpoint.search.leader.weights.any()
    assert not run.metrics["updated"].any()
    assert caplog.text.count("No signal") == 1
    assert "standing still" in caplog.text


@pytest.mark.parametrize(("shift", "advice"), [(0, "set alive_shift"), (1, "more starts")])
def test_a_shift_is_advised_only_to_a_still_policy_that_has_none(toy, caplog, shift, advice):
    toy.train(iterations=2, learning_rate=1e-6, alive_shift=shift)
    [warning] = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert "standing still" in warning and advice in warning


@pytest.mark.parametrize(
    ("learnt", "env_args", "still"),
    [(1050, {}, True), (1150, {}, False), (1050, {"healthy_reward": 0.5}, False), (300, {}, False)],
)
def test_a_robot_that_learns_only_to_stay_up_is_standing_still(
    toy, caplog, learnt, env_args, still
):
    def balance(batch, played):
        moving = batch.policies.any(axis=1)
        return {"returns": np.where(moving, learnt, 90.0), "lengths": np.where(moving, 1000, 90)}

    toy.engine.tamper = balance
    toy.train("Walker2d-v5", iterations=2, starts=1, alive_shift=0, env_args=env_args)
    assert ("standing still" in caplog.text) == still
    assert ("1000.0 of the alive bonus" in caplog.text) == still


def test_standing_still_is_called_out_while_there_is_time_to_act(toy, caplog):
    run = toy.train(iterations=200, learning_rate=1e-6, callback=lambda _: "still" in caplog.text)
    assert run.result.iterations == 50


def test_a_robot_that_learns_to_fall_is_told_why(toy, caplog):
    def fall(batch, played):
        lengths = np.where(batch.policies.any(axis=1), 5, 900)
        return {"returns": 1.0 * lengths, "lengths": lengths}

    toy.engine.tamper = fall
    toy.train(iterations=3, alive_shift=1)
    assert "lower noise or alive_shift" in caplog.text


@pytest.mark.parametrize(("target", "told"), [(None, 1), (500, 1), (50, 0)])
def test_a_stall_is_reported_once_unless_the_task_is_solved(toy, caplog, target, told):
    toy.referee.tamper = lambda _, played: {"returns": 0 * played.returns}  # never confirms
    toy.train(iterations=250, target=target)
    assert caplog.text.count("stalled") == caplog.text.count("starts = 8") == told


def test_steady_gains_are_no_stall(toy, caplog):
    toy.train(iterations=400, learning_rate=0.001)
    assert "stalled" not in caplog.text


def test_a_run_that_learns_raises_no_alarm(toy, caplog):
    toy.train(iterations=20)
    assert [record for record in caplog.records if record.levelname == "WARNING"] == []


def test_a_diverged_episode_never_wins_or_feeds_the_normaliser(toy, caplog):
    def diverge(played):
        first = np.arange(16) == 0
        return {
            "diverged": first,
            "search_returns": np.where(first, 1e9, played.search_returns),
            "observation_mean": np.where(first[:, None], 1e9, played.observation_mean),
        }

    toy.engine.tamper = in_search(diverge)
    run = toy.train(iterations=80)
    ranked = run.metrics["search_returns"]
    assert_array_equal(ranked[:, 0, 0], ranked.min(axis=(1, 2)))
    assert run.checkpoint.search.leader.normalizer.count == 80 * 15 * LENGTH
    assert np.abs(run.policy.mean).max() < 1
    assert run.score > 90
    assert caplog.text.count("1 of 16 episodes diverged") == 1


def test_a_policy_that_always_diverges_is_never_the_best(toy):
    def diverge(batch, played):
        moving = batch.policies.any(axis=1)
        return {"diverged": moving} if stream_of(batch) == Stream.SELECTION else {}

    toy.engine.tamper = diverge
    assert toy.train(iterations=6).result.best_iteration == 0


def test_a_run_in_which_everything_diverges_ends_with_the_cause(toy, caplog):
    toy.engine.tamper = toy.referee.tamper = lambda _, played: {"diverged": played.lengths > 0}
    run = toy.train(iterations=6)
    assert not run.policy.weights.any()
    assert "NaN or infinite" in caplog.text
    assert "100 of the score's 100 episodes diverged" in caplog.text


def test_overflow_is_an_error_and_not_a_nan_policy(toy):
    with pytest.raises(RunError, match="Lower learning_rate"):
        toy.train(variant="brs", top=None, learning_rate=1000, iterations=500, out="blown")
    assert np.isfinite(canter.load("blown/last.npz").weights).all()
