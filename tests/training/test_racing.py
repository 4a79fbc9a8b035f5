"""Several starts in one run, on toy engines."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from toy import LENGTH, assert_same_run, stream_of

import canter
from canter.search import race
from canter.search.randomness import Stream

RACE = {"starts": 8, "heat": 2}


def fields(run):
    """The starts that played each iteration."""
    metrics = run.metrics
    return [
        metrics["start"][metrics["iteration"] == iteration].tolist()
        for iteration in range(1, run.result.iterations + 1)
    ]


@pytest.fixture
def early_stalls(monkeypatch):
    monkeypatch.setattr(race, "YOUNGEST_QUALIFIER", 6)
    return {"starts": 2, "heat": 2, "warmup": 0, "learning_rate": 0.3}


@pytest.mark.parametrize(
    ("starts", "sizes"),
    [(8, [8, 8, 4, 4, 2, 2, 2, 2, 1, 1]), (5, [5, 5, 2, 2, 1, 1, 1, 1, 1, 1])],
)
def test_the_field_halves_at_ages_that_double_and_every_start_is_counted(toy, starts, sizes):
    run = toy.train(iterations=10, starts=starts, heat=2)
    assert [len(field) for field in fields(run)] == sizes
    assert [len(batch.seeds) for batch in toy.engine.played(Stream.SEARCH)] == [
        16 * size for size in sizes
    ]
    assert (run.result.episodes, run.result.steps) == (16 * sum(sizes), 16 * LENGTH * sum(sizes))


def test_the_starts_with_the_best_search_returns_go_through(toy):
    def favour(batch, played):
        if stream_of(batch) != Stream.SEARCH:
            return {}
        by_field = {8: [0, 3, 0, 1, 0, 0, 4, 2], 4: [3, 1, 4, 2], 2: [3, 4], 1: [4]}
        bonus = 1000 * np.repeat(by_field[len(batch.seeds) // 16], 16)
        return {"search_returns": played.search_returns + bonus}

    toy.engine.tamper = favour
    heard = []
    run = toy.train(iterations=9, callback=heard.append, **RACE)
    assert [fields(run)[index] for index in (2, 4, 8)] == [[1, 3, 6, 7], [1, 6], [6]]
    assert {progress.start for progress in heard} == {6}
    assert [progress.starts for progress in heard] == [len(field) for field in fields(run)]
    assert (run.result.best_start, run.result.starts) == (6, 8)


def test_a_start_with_a_few_great_episodes_beats_a_steady_one(toy):
    def gamble(batch, played):
        if stream_of(batch) != Stream.SEARCH or len(batch.seeds) < 32:
            return {}
        steady, risky = np.full(16, 500), np.where(np.arange(16) < 4, 900, 0)
        return {"search_returns": played.search_returns + np.append(steady, risky)}

    toy.engine.tamper = gamble
    assert fields(toy.train(iterations=3, starts=2, heat=2))[-1] == [1]


def test_each_start_is_its_own_search(toy):
    """The paper's update, worked for each start from its share of the batches."""
    run = toy.train(iterations=2, starts=3, heat=5, noise=0.25)
    batches = toy.engine.played(Stream.SEARCH)
    assert len({int(seed) for batch in batches for seed in batch.seeds}) == 2 * 3 * 8
    for start in run.checkpoint.search.starts:
        weights, rows = np.zeros(6), run.metrics[run.metrics["start"] == start.number]
        for batch, (plus, minus) in zip(batches, rows["search_returns"], strict=True):
            tried = batch.policies.reshape(3, 2, 8, 6)[start.number]
            deltas, kept = (tried[0] - tried[1]) / 0.5, np.argsort(np.maximum(plus, minus))[-4:]
            spread = np.std([plus[kept], minus[kept]])
            weights += 0.05 / (4 * spread) * (plus - minus)[kept] @ deltas[kept]
        assert_allclose(start.weights, weights, atol=1e-5)  # the batch is float32
        assert start.normalizer.count == 2 * 16 * LENGTH


def test_the_curve_says_which_start_it_shows(toy):
    heard = []
    run = toy.train(iterations=12, callback=heard.append, **RACE)
    curve = run.evaluations[1:]
    assert_array_equal(curve["start"], [heard[index - 1].start for index in curve["iteration"]])
    assert (np.diff(run.evaluations["iteration"]) > 0).all()


def test_a_stalled_winner_gives_way_to_a_larger_field_and_its_best_policy_stands(
    toy, early_stalls, caplog
):
    caplog.set_level("INFO")
    run = toy.train(iterations=400, callback=lambda now: now.starts == 4, **early_stalls)
    assert fields(run)[-1] == [2, 3, 4, 5]
    assert run.result.best_start in (0, 1)
    assert run.score > canter.evaluate(run.path / "last.npz").mean
    assert "retires while 4 new starts race" in caplog.text


@pytest.mark.parametrize(("luck", "champion"), [(-1000, 0), (1000, 2)])
def test_a_champion_sits_out_a_new_race_and_the_more_promising_goes_on(
    toy, early_stalls, caplog, luck, champion
):
    def favour_the_first_of_each_race(batch, played):
        if stream_of(batch) != Stream.SEARCH:
            return {}
        iteration = len(toy.engine.played(Stream.SEARCH))
        bonus = np.where(np.arange(len(batch.seeds)) < 16, 100, 0) + luck * (12 < iteration <= 18)
        return {"search_returns": played.search_returns + bonus}

    caplog.set_level("INFO")
    toy.engine.tamper = favour_the_first_of_each_race
    run = toy.train(iterations=19, **early_stalls | {"learning_rate": 0.01})
    assert fields(run)[11:13] == [[0], [2, 3, 4, 5]]
    assert fields(run)[17:] == [[2], [champion]]
    assert run.checkpoint.search.age == (13 if champion == 0 else 7)
    assert "Start 0 sits out" in caplog.text
    assert ("Start 0 is still" in caplog.text) == (champion == 0)


def test_a_champion_is_evaluated_before_it_sits_out(toy):
    settings = {"starts": 2, "learning_rate": 0.002}
    at_the_call, later = (
        toy.train(iterations=200, **settings),
        toy.train(iterations=230, **settings),
    )
    assert later.checkpoint.search.benched.age == 200
    assert (later.result.best_iteration, later.score) == (200, at_the_call.score)


def test_challenges_come_at_ages_that_quadruple(toy, early_stalls):
    run = toy.train(iterations=1, **early_stalls)
    search, algorithm = run.checkpoint.search, run.manifest.algorithm

    def is_challenged(age):
        leader = search.leader
        champion = replace(leader, age=age, form=leader.form._replace(record_age=age))
        return race.leader_may_leave(algorithm, replace(search, starts=(champion,)))

    assert list(filter(is_challenged, range(1, 300))) == [12, 48, 192]


def test_fields_stop_growing(toy, early_stalls):
    run = toy.train(iterations=700, **early_stalls)
    assert run.checkpoint.search.race > 5
    assert max(map(len, fields(run))) == 16


def test_a_single_start_is_never_replaced(toy, early_stalls):
    assert toy.train(iterations=100, **early_stalls | {"starts": 1}).result.starts == 1


@pytest.mark.parametrize("learning_rate", [0.01, 0.3])  # champions sit out, or stall
def test_a_race_resumes_from_any_iteration_without_a_trace(toy, early_stalls, learning_rate):
    settings = early_stalls | {"learning_rate": learning_rate}
    settings |= {"first_length": 2, "warmup": 5, "final_top": 6}
    unbroken = toy.train(iterations=40, **settings)
    assert unbroken.checkpoint.search.race > 0
    run = toy.train(iterations=1, **settings)
    for iterations in range(2, 41):
        run = canter.resume(run, iterations=iterations)
    assert_same_run(run, unbroken)
    assert_same_run(canter.train(**vars(unbroken.settings)), unbroken)


def test_a_target_is_noticed_while_the_episodes_are_still_short(toy):
    run = toy.train(iterations=300, target=90, first_length=1, warmup=10_000)
    full = toy.train(iterations=300, target=90)
    assert run.result.stopped == "target"
    assert run.result.steps < full.result.steps
