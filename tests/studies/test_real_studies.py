"""Studies of real tasks, whose members share lanes and worker processes."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from toy import assert_same_run

import canter

BRIEF = {"variant": "paper", "iterations": 8, "score_episodes": 2, "videos": 0}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_members_that_share_lanes_equal_runs_made_alone():
    study = canter.study("Swimmer", "Hopper", seeds=4, target="paper", workers=2, **BRIEF)
    asked = [(group.settings.variant, group.threshold.score) for group in study.groups]
    assert asked == [("v1", 325), ("v2-t", 3120)]
    for group in study.groups:
        alone = canter.train(group.task, seed=3, target="paper", workers=1, **BRIEF)
        assert_same_run(group.members[3].run, alone)


def test_an_environment_that_crashes_takes_only_its_own_members():
    grid = {"env_args.fault": ["crash", None]}
    settings = {"iterations": 1, "directions": 2, "score_episodes": 2, "workers": 1}
    study = canter.study("odd_envs:Odd/Drift-v0", seeds=1, grid=grid, **settings)
    assert [member.state for member in study.members] == ["failed", "finished"]
    assert "process died" in study.members[0].failure


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_study_resumes_after_ctrl_c_or_a_kill(blow):
    line = "study Hopper-v5 --seeds 5 --steps 400k --score-episodes 2 --workers 2 --out s --json"
    command = [sys.executable, "-m", "canter", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not list(Path("s").glob("*/seed-2/run.json")):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.02)
        process.send_signal(blow)
        messages = process.communicate()[1]
    if blow == signal.SIGINT:
        assert messages.endswith("Interrupted.\nContinue the study with: canter resume s\n")
    assert "unfinished" in [member.state for member in canter.Study("s").members]

    members = json.loads(subprocess.check_output(command))["members"]
    assert [member["state"] for member in members] == ["finished"] * 5
    alone = canter.train("Hopper-v5", seed=2, steps="400k", score_episodes=2, videos=0)
    assert_same_run(canter.Run(members[2]["run"]), alone)
