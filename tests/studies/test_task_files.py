"""A study of a task file trains every seed on one copy of it."""

import shutil

import pytest
from own_robots import rover_in

import canter

QUICK = {"iterations": 1, "score_episodes": 2, "engine": "mujoco", "starts": 1, "directions": 2}


def test_an_edit_is_never_pooled_with_the_seeds_before_it(tmp_path):
    task, out = rover_in(tmp_path / "mine"), tmp_path / "study"
    first = canter.study(str(task), seeds=2, out=out, **QUICK).groups[0].scores
    assert len(canter.study(str(task), seeds=3, out=out, **QUICK).groups[0].scores) == 3
    canter.edit_task(task, {"reward.goal": 100})
    with pytest.raises(canter.InputError, match="other tasks"):
        canter.study(str(task), seeds=4, out=out, **QUICK)

    shutil.rmtree(task.parent)
    moved = out.rename(tmp_path / "moved")
    shutil.rmtree(next(moved.glob("*/seed-1")))
    assert canter.resume_study(moved).groups[0].scores[:2] == first
    for name in ("study.json", "members.csv", "report.html"):
        assert str(tmp_path) not in (moved / name).read_text()


def test_two_files_of_one_name_are_refused(tmp_path):
    tasks = [str(rover_in(tmp_path / name)) for name in "ab"]
    with pytest.raises(canter.InputError, match="rename a task file"):
        canter.study(tasks, seeds=1, out=tmp_path / "study", **QUICK)
