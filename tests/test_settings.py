from pathlib import Path
from typing import get_args, get_type_hints

import numpy as np
import pytest

from canter import InputError
from canter.search.ars import VARIANTS
from canter.settings.model import Settings
from canter.settings.parse import parse, parse_env_args

TUTORIAL = """\
nb_steps = 1000
episode_length = 1000
learning_rate = 0.02
nb_directions = 16
nb_best_directions = 8
noise = 0.03
seed = 1
env_name = "Walker2d-v2"
"""
MEANT = Settings(
    task="Walker2d-v2",
    iterations=1000,
    episode_length=1000,
    learning_rate=0.02,
    directions=16,
    top=8,
    noise=0.03,
    seed=1,
)


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "settings.toml"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def complaint(given, config=None):
    with pytest.raises(InputError) as raised:
        parse(given, config)
    return str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        TUTORIAL,
        "\ufeff" + TUTORIAL,
        TUTORIAL.replace("\n", "\r\n"),
        TUTORIAL.replace("nb_", "NB_").replace("noise", "Noise"),
        TUTORIAL.replace("_", "-"),
        TUTORIAL.replace("0.02", '" 0.02 "').replace("1000", "1e3"),
    ],
)
def test_the_tutorials_settings_are_understood_however_they_were_saved(config, text):
    assert parse({}, config(text)) == MEANT


def test_flags_win_over_the_file_and_environment_arguments_merge(config):
    file = config(TUTORIAL + "[env_args]\na = 1\nb = [2, 3]")
    settings = parse({"iterations": "5", "seed": 0, "noise": None, "env_args": {"a": 4}}, file)
    assert (settings.iterations, settings.seed, settings.noise) == (5, 0, 0.03)
    assert settings.env_args == {"a": 4, "b": [2, 3]}


@pytest.mark.parametrize(
    ("name", "written", "value"),
    [
        ("steps", "40M", 40_000_000),
        ("steps", "1.1k", 1100),
        ("steps", "2e6", 2_000_000),
        ("steps", "1_000", 1000),
        ("time", "90", 90),
        ("time", 1.5, 1.5),
        ("time", "10m", 600),
        ("time", "1h30m", 5400),
        ("time", "2 min", 120),
        ("time", "1h30", None),
        ("time", "0s", None),
        ("variant", "V2-T", "v2-t"),
        ("variant", "v3", None),
        ("target", "-100", -100),
        ("target", "nan", None),
        ("seed", np.int64(3), 3),
        ("seed", -1, None),
        ("noise", np.float32(0.5), 0.5),
        ("noise", "0,03", None),
        ("noise", 0, None),
        ("learning_rate", float("inf"), None),
        ("directions", True, None),
        ("directions", 2.5, None),
        ("directions", 10**9, None),
        ("iterations", "1,000", None),
        ("iterations", "1e999", None),
        ("out", "", None),
        ("env_args", {"f": print}, None),
        ("env_args", "a=1", None),
    ],
)
def test_a_value_is_read_or_named(name, written, value):
    if value is None:
        assert complaint({"task": "x", name: written}).startswith(f"{name} = {written!r}: ")
    else:
        assert getattr(parse({"task": "x", name: written}), name) == value


def test_every_problem_is_named_at_once(config):
    file = config("lerning_rate = 1\nnoise = -1\nnb_steps = 5\niterations = 6\n[search]\ntop = 1")
    lines = complaint({"time": "soon"}, file).splitlines()
    expected = [
        "Did you mean 'learning_rate'?",
        "'nb_steps' and 'iterations' are the same setting",
        "the only table is [env_args]",
        "time = 'soon'",
        "No task is named",
        "noise = -1: should be greater than 0",
    ]
    assert all(part in line for part, line in zip(expected, lines, strict=True))


def test_an_unreadable_file_is_explained(config, tmp_path):
    assert "line 2" in complaint({}, config("seed = 1\nnoise: 3"))
    assert "Save it as UTF-8" in complaint({}, config(TUTORIAL, "utf-16"))
    assert "Cannot read the settings file" in complaint({}, tmp_path / "absent.toml")


def test_environment_arguments_become_what_a_run_folder_can_store():
    given = {"xml_file": Path("a.xml"), "range": (0.5, np.inf), "n": np.int32(2)}
    stored = parse({"task": "x", "env_args": given}).env_args
    assert stored == {"xml_file": "a.xml", "range": [0.5, np.inf], "n": 2}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        ("1e-3", 0.001),
        ("False", False),
        ("true", True),
        ("None", None),
        ("(0.7, inf)", [0.7, np.inf]),
        ("0.8,2", [0.8, 2]),
        ("[[1, 2], [3]]", [[1, 2], [3]]),
        ("{'distance': 4.0}", {"distance": 4.0}),
        ("'4'", "4"),
        ("4x4", "4x4"),
        ("robots/a,b=c.xml", "robots/a,b=c.xml"),
        ("C:\\new\\robot.xml", "C:\\new\\robot.xml"),
    ],
)
def test_an_env_arg_is_read_as_people_type_it(text, value):
    read = parse_env_args([f"key={text}"])["key"]
    assert (read, type(read)) == (value, type(value))


def test_an_env_arg_needs_a_value():
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_env_args(["frame_skip"])


def test_the_variants_on_offer_are_those_of_the_search():
    offered, _ = get_args(get_type_hints(Settings)["variant"])
    assert get_args(offered) == tuple(VARIANTS)
