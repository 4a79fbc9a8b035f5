from dataclasses import astuple

import pytest
from gymnasium.spaces import Box

from canter import InputError
from canter.settings.parse import parse
from canter.spaces import Spaces
from canter.tasks.presets import PRESETS, Preset, Tuning
from canter.training import plan


def resolve(task="Hopper-v5", **given):
    return plan.resolve(parse({"task": task, **given}))


@pytest.mark.parametrize(
    ("variant", "top", "divides", "normalizes"),
    [
        ("brs", 8, False, False),
        ("v1", 8, True, False),
        ("v1-t", 4, True, False),
        ("v2", 8, True, True),
        ("v2-t", 4, True, True),
    ],
)
def test_a_named_variant_is_the_papers(variant, top, divides, normalizes):
    settings, algorithm = resolve(variant=variant)
    assert astuple(algorithm) == (0.01, 0.025, 8, top, divides, normalizes, False)
    assert (settings.alive_shift, settings.reward_clip, settings.episode_length) == (1, None, 1000)


@pytest.mark.parametrize("normalize", [True, False])
def test_the_default_search_follows_the_preset(monkeypatch, normalize):
    preset = Preset(
        Tuning(0.1, 0.2, 12, 3), paper=Tuning(1, 1, 1, 1), steps=77, normalize=normalize
    )
    monkeypatch.setitem(PRESETS, "Hopper", preset)
    settings, algorithm = resolve()
    assert astuple(algorithm) == (0.1, 0.2, 12, 3, True, normalize, True)
    assert settings.steps == resolve(target=5)[0].steps == 77
    assert resolve(iterations=5)[0].steps is resolve(time=5)[0].steps is None
    assert [resolve(directions=n)[1].top for n in (1, 8, 40)] == [1, 2, 10]


def test_a_shift_of_zero_overrides_the_preset():
    assert resolve(alive_shift=0)[0].alive_shift == 0


def test_a_task_with_no_preset_gets_general_settings():
    settings, algorithm = resolve("FrozenLake-v1")
    assert (settings.steps, settings.episode_length) == (plan.FALLBACK.steps, 100)
    assert algorithm.directions == plan.FALLBACK.default.directions


def test_an_old_name_runs_the_current_version_with_a_notice(caplog):
    assert resolve("Walker2d-v2")[0].task == "Walker2d-v5"
    assert "Using Walker2d-v5" in caplog.text


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"directions": 4, "top": 5}, "top = 5 exceeds directions = 4"),
        ({"variant": "v2", "top": 4}, "v2 keeps all 8 directions"),
        ({"variant": "brs", "directions": 6, "top": 2}, "brs keeps all 6 directions"),
    ],
)
def test_contradictions_are_errors(given, message):
    with pytest.raises(InputError, match=message):
        resolve(**given)


@pytest.mark.parametrize(("outputs", "message"), [(100, "Use 335 or fewer"), (200, "800,000")])
def test_a_batch_that_would_not_fit_in_memory_is_refused(outputs, message):
    spaces = Spaces.of(Box(0, 1, (4000,)), Box(0, 1, (outputs,)))
    with pytest.raises(InputError, match=message):
        plan.check_size(resolve(directions=1000)[1], spaces)
