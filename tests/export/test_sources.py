"""The generated files, as their users build and read them."""

import ast
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from export.running import exported, random_policy, run_compiler, save
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from hypothesis import given
from hypothesis import strategies as st

from canter.export import FORMATS, export_files, export_policy
from canter.export.interface import Clock, Drive, Interface
from canter.export.sources import escape
from canter.network import Network

OBSERVATIONS = Dict(mode=Discrete(2, start=1), pose=Box(-1, 1, (1, 2)))
ACTIONS = Dict(gear=Discrete(2), lamp=MultiBinary(1), push=Box(-2, 2, (1,)))
POLICY = random_policy(OBSERVATIONS, ACTIONS, Network(3, bias=True))
AWKWARD = [
    "*/ #error escaped /*",
    "ends in a trigraph ??/",
    "ends in a backslash \\",
    'two\nlines\r""" + 1 / 0 + """',
    "kn\xe4 \u202e \U0001f9bf \ud800 \0 \\N {{ 1 }} %s",
]


def export(format, folder, policy=POLICY):
    return export_policy(save(policy, folder), format=format, out=folder / format)


def passing(out, failures=0):
    count = len(json.loads((out / "test_vectors.json").read_text())["cases"])
    return f"{count - failures} of {count} cases passed\n"


def outcome(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_c_self_test_passes_and_catches_a_wrong_build(tmp_path):
    out = export("c", tmp_path)
    checks = ["-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    run_compiler(out, *checks, "policy.c", "selftest.c", "-o", "selftest")
    assert outcome(out / "selftest") == (0, passing(out))

    source = (out / "policy.c").read_text()
    (out / "policy.c").write_text(source.replace("is_finite(&obs[i]) ?", "obs[i] < 1e38f ?"))
    run_compiler(out, "policy.c", "selftest.c", "-o", "selftest")
    status, text = outcome(out / "selftest")
    assert status == 1 and "FAILED: all inputs -inf" in text


def test_cpp_calls_the_c_and_its_self_test_without_a_console(tmp_path):
    out = export("c", tmp_path)
    (out / "main.cpp").write_text(
        '#include "policy.h"\nextern "C" int policy_selftest();\n'
        "int main() { float obs[POLICY_OBS_SIZE] = {}, action[POLICY_ACTION_SIZE];\n"
        "policy_act(obs, action); return policy_faults(obs) + policy_selftest(); }\n"
    )
    run_compiler(out, "-c", "-DPOLICY_SELFTEST_NO_MAIN", "policy.c", "selftest.c")
    run_compiler(out, "main.cpp", "policy.o", "selftest.o", "-o", "main", compiler="g++")
    assert outcome(out / "main") == (0, "")
    run_compiler(out, "-fsyntax-only", "-xc++", "policy.c", compiler="g++")


@pytest.mark.parametrize("format", ["onnx", "numpy"])
def test_the_python_self_test_needs_no_canter_and_catches_a_wrong_answer(format, tmp_path):
    out = export(format, tmp_path)
    (out / "canter.py").write_text("raise ImportError")
    assert outcome(sys.executable, out / "selftest.py") == (0, passing(out))

    vectors = json.loads((out / "test_vectors.json").read_text())
    vectors["cases"][0]["action"][-1] += 1e-5
    (out / "test_vectors.json").write_text(json.dumps(vectors))
    failed = "FAILED: the mean\n" + passing(out, failures=1)
    assert outcome(sys.executable, out / "selftest.py") == (1, failed)


@pytest.mark.parametrize("format", FORMATS)
def test_names_stay_text(format, tmp_path):
    space = Dict({name: Box(-1, 1, (1,)) for name in AWKWARD})
    policy = random_policy(space, Dict(space.spaces | {"*/": Discrete(2)}), task=" ".join(AWKWARD))
    controller = exported(policy, format, tmp_path)
    assert np.isfinite(controller(np.zeros((1, len(AWKWARD))))[0]).all()
    assert {entry["name"] for entry in controller.manifest["inputs"]} == set(AWKWARD)


@given(st.text(st.characters() | st.sampled_from('*/?\\"\n')))
def test_escaping_loses_nothing_and_ends_no_comment(name):
    text = escape(name)
    assert ast.literal_eval(f'"{text}"') == name
    assert text.isascii() and text.isprintable()
    assert "*" not in text and "?" not in text and not text.endswith("\\")


def test_the_header_says_where_each_part_of_a_space_lies(tmp_path):
    header = " ".join((export("c", tmp_path) / "policy.h").read_text().split())
    for line in [
        "obs[1] mode 1 1 if the task's observation['mode'] is 2, else 0",
        "obs[3] pose 1 the task's observation['pose'][0][1] ignored",
        "action[0] gear the task's action['gear'] 0 = gear 0, 1 = gear 1",
        "action[1] lamp the task's action['lamp'][0] 0 to 1, whole",
    ]:
        assert line in header
    assert "POLICY_PERIOD_SECONDS" not in header and "period are not known" in header


def test_position_targets_and_a_clock_reach_the_header_and_the_manifest(tmp_path, monkeypatch):
    policy = random_policy(Box(-1, 1, (2,)), Box(-1, 1, (1,)))
    servo = Drive("position", "knee", "rad", offset=-1.5, scale=0.5, kp=40, kd=1)
    interface = Interface(policy.spaces, ("1", "1"), (servo,), 0.02, Clock(0.4, sin=0, cos=1))
    monkeypatch.setattr("canter.export.bundle.describe", lambda *_: interface)
    files = export_files(save(policy, tmp_path), format="c")
    header, manifest = files["policy.h"].decode(), json.loads(files["manifest.json"])
    assert "position in rad = -1.5 + 0.5 x action; kp 40, kd 1" in header
    assert "sine and cosine of 2 pi t / 0.4" in header
    assert "#define POLICY_PERIOD_SECONDS 0.02\n" in header
    assert manifest["clock"] == {"period": 0.4, "sin": 0, "cos": 1}


def test_a_policy_that_has_learnt_nothing_exports(tmp_path):
    blank = replace(POLICY, weights=0 * POLICY.weights, scale=0 * POLICY.scale)
    out = export("c", tmp_path, blank)
    run_compiler(out, "policy.c", "selftest.c", "-o", "selftest")
    assert outcome(out / "selftest") == (0, passing(out))
