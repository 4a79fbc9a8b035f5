"""Runs that were trained from task files."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from own_robots import ROVER, TERRIER, rover_in
from toy import assert_same_run

import canter
from canter import InputError
from canter.cli import main
from canter.runs import transfer
from canter.tasks.stock import make_env

BRIEF = {"directions": 8, "starts": 2, "videos": 0, "score_episodes": 4, "workers": 1}


@pytest.fixture(scope="module")
def terrier(tmp_path_factory):
    """A run whose originals are gone, and whose folder has moved."""
    folder = tmp_path_factory.mktemp("terrier")
    canter.new_task(TERRIER, task := folder / "originals" / "my terrier.toml")
    run = canter.train(task, out=folder / "run", steps="3M", starts=1, videos=0, score_episodes=8)
    shutil.rmtree(task.parent)
    return canter.Run(run.path.rename(folder / "moved"))


def test_the_example_walks_with_its_task_file_unedited(terrier):
    assert terrier.result.engine == "lanes"
    env = make_env(terrier.manifest.task)
    observation, _ = env.reset(seed=0)
    for _ in range(env.spec.max_episode_steps):
        observation, _, terminated, _, _ = env.step(terrier.policy(observation))
        assert not terminated
    data, goal = env.unwrapped.data, env.unwrapped.task.file.goal
    assert data.qpos[0] / data.time > goal.speed / 2


def test_a_moved_run_is_scored_and_filmed_without_its_originals(terrier):
    assert canter.evaluate(terrier.path).mean == terrier.score
    assert canter.make_videos(terrier.path, videos=1, seconds=0.2)[0].stat().st_size > 1000
    assert terrier.settings.task == terrier.policy.task == "my terrier.toml"
    assert "originals" not in (terrier.path / "run.json").read_text()


def test_a_policy_file_asks_for_its_task(terrier):
    with pytest.raises(InputError, match="--task"):
        canter.evaluate(terrier.path / "policy.npz")
    scored = canter.evaluate(terrier.path / "policy.npz", task=terrier.manifest.task.id, episodes=8)
    assert scored.mean == terrier.score
    with pytest.raises(InputError, match=r"does not fit rover\.toml"):
        canter.evaluate(terrier.path, task=ROVER)


def test_a_policy_is_refused_inputs_or_outputs_in_another_order(terrier, tmp_path):
    senses = ["angular_velocity", "gravity", "heading", "joint_positions", "joint_velocities"]
    with pytest.raises(InputError, match="input 0 is 'gravity x', and the task's is 'angular"):
        canter.evaluate(terrier.path, env_args={"observation.senses": senses})
    copy = shutil.copytree(terrier.path / "task", tmp_path / "task")
    model = ElementTree.parse(path := copy / "my terrier.model" / "robot.xml")
    model.find("actuator")[:] = list(model.find("actuator"))[::-1]
    model.write(path)
    with pytest.raises(InputError, match="output 0 is 'front_left_hip'"):
        canter.evaluate(terrier.path, task=copy / "my terrier.toml")


def test_the_robustness_map_scores_each_mass_and_friction(terrier, capsys):
    flags = "--masses 1,20 --frictions 1,0.02 --episodes 2 --json"
    assert main(["eval", str(terrier.path), *flags.split()]) == 0
    found = json.loads(capsys.readouterr().out)
    (on_ice, usual), (_, laden) = found["scores"]
    assert (found["masses"], found["frictions"]) == ([1, 20], [0.02, 1])
    assert usual > max(on_ice, laden) + 50
    fixed = {"randomize.mass": 20, "randomize.friction": 1}
    assert laden == canter.evaluate(terrier.path, episodes=2, env_args=fixed).mean
    assert '"type":"heatmap"' in (terrier.path / "robustness.html").read_text()
    assert main(["eval", str(terrier.path), "--masses", "heavy"]) == 2


def test_a_task_without_mujoco_has_no_robustness_map(tmp_path):
    run = canter.train("CartPole-v1", out=tmp_path, iterations=1, **BRIEF)
    with pytest.raises(InputError, match="not a MuJoCo task"):
        canter.robustness(run.path)


@pytest.mark.parametrize("engine", ["lanes", "mujoco"])
def test_workers_and_a_resume_elsewhere_change_no_bit(tmp_path, engine):
    task = rover_in(tmp_path / "originals")
    settings = BRIEF | {"engine": engine, "env_args": {"goal.spread": 0.5}}
    unbroken = canter.train(task, out=tmp_path / "a", iterations=6, **settings)
    broken = canter.train(task, out=tmp_path / "b", iterations=3, **settings | {"workers": 2})
    canter.edit_task(task, {"reward.goal": -5})
    task.with_suffix(".xml").unlink()
    transfer.write_files(tmp_path / "c", transfer.read_files(broken.path))
    shutil.rmtree(broken.path)
    assert_same_run(canter.resume(tmp_path / "c", iterations=6, workers=2), unbroken)
    assert np.ptp(unbroken.metrics["returns"]) > 0


@pytest.mark.parametrize("name", ["rover.toml", "rover.model/robot.xml"])
def test_a_run_whose_copy_was_edited_does_not_resume(tmp_path, name):
    run = canter.train(ROVER, out=tmp_path / "run", iterations=1, engine="mujoco", **BRIEF)
    copy = run.path / "task" / name
    copy.write_text(copy.read_text().replace("0.2", "0.21"))
    with pytest.raises(InputError, match=r"rover\.toml has changed"):
        canter.resume(run.path, iterations=2)


def test_a_study_can_vary_a_key_of_the_file(tmp_path):
    grid, settings = {"env_args.reward.alive": [0, 100]}, BRIEF | {"engine": "mujoco"}
    study = canter.study(str(ROVER), seeds=1, grid=grid, iterations=1, out=tmp_path, **settings)
    poor, rich = (canter.Run(member) for member in sorted(study.path.glob("*/seed-0")))
    assert rich.score > poor.score + 1000
    assert [member.state for group in study.groups for member in group.members] == ["finished"] * 2


@pytest.mark.parametrize(("kind", "is_told"), [("stand", False), ("walk", True)])
def test_standing_still_is_a_fault_unless_it_is_the_goal(tmp_path, kind, is_told):
    changes = {"goal.kind": kind, "reward.alive": 100}
    run = canter.train(
        ROVER, out=tmp_path, iterations=1, engine="mujoco", env_args=changes, **BRIEF
    )
    assert any("standing still" in each.name for each in run.diagnoses) == is_told
