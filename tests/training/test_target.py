import numpy as np
import pytest
from numpy.testing import assert_array_equal
from toy import assert_same_run, stream_of

import canter
from canter.search.randomness import Stream


@pytest.mark.parametrize("seed", range(10))
def test_the_run_stops_soon_after_the_target_is_reached_and_scores_above_it(toy, seed):
    run = toy.train(target=90, seed=seed, directions=64, top=16, learning_rate=0.01)
    assert run.result.stopped == "target"
    assert run.result.best_iteration == run.result.iterations
    assert 90 < run.score < 96
    assert [len(batch.seeds) for batch in toy.referee.played(Stream.TARGET)] == [100]


def test_nothing_is_spent_on_a_target_that_is_far_off(toy, caplog):
    run = toy.train(target=101, iterations=100)
    assert run.result.stopped == "iterations"
    assert toy.engine.played(Stream.TARGET) == toy.referee.played(Stream.TARGET) == []
    assert "before the target was confirmed" in caplog.text


def test_only_the_stock_environment_can_confirm_and_it_is_asked_sparingly(toy):
    toy.referee.tamper = lambda _, played: {"returns": played.returns - 20}
    run = toy.train(target=90, iterations=2000)
    assert run.result.stopped == "iterations"
    seeds = [batch.seeds for batch in toy.referee.played(Stream.TARGET)]
    assert 1 < len(seeds) < 10
    assert len(np.unique(seeds)) == 100 * len(seeds)


def test_a_failed_screen_delays_the_next_test_by_at_most_a_tenth_of_the_run(toy):
    iterations, tested = [], []

    def fail_the_second_screen(batch, played):
        if len(batch.seeds) != 256:
            return {}
        tested.append(len(iterations) + 1)
        return {"returns": played.returns - 50}

    toy.engine.tamper = fail_the_second_screen
    toy.train(target=70, iterations=300, callback=iterations.append)
    assert tested[0] < 30 and tested[-1] > 270
    assert_array_equal(np.diff(tested), np.ceil(np.divide(tested[:-1], 10)))


def test_a_mean_that_is_above_the_target_only_by_luck_does_not_count(toy):
    def gamble(batch, played):
        luck = np.resize([-100.0, 100.0], len(batch.seeds))
        return {"returns": 91 + luck} if stream_of(batch) == Stream.TARGET else {}

    toy.referee.tamper = gamble
    assert toy.train(target=90, iterations=200).result.stopped == "iterations"


def test_testing_a_target_changes_neither_the_search_nor_the_curve(toy):
    toy.referee.tamper = lambda _, played: {"returns": played.returns - 20}
    assert_same_run(toy.train(target=90, iterations=100), toy.train(iterations=100))


def test_a_resumed_run_reaches_the_target_where_an_unbroken_one_does(toy):
    unbroken = toy.train(target=95)
    for pause in range(1, unbroken.result.iterations, 7):
        paused = toy.train(target=95, iterations=pause)
        assert_same_run(canter.resume(paused, target=95), unbroken)


def test_a_run_can_go_on_to_a_higher_target(toy):
    first = toy.train(target=70)
    steps = first.metrics["steps"]
    higher = canter.resume(first, target=90)
    assert higher.score > 90
    assert_array_equal(higher.metrics["steps"][: len(steps)], steps)
