"""No command goes beyond what the model's actuators and joints allow."""

import numpy as np
import pytest

import canter
from canter import InputError
from canter.cli import main

ARM = """<mujoco><compiler angle="radian"/><worldbody><body name="a" pos="0 0 1">
    <joint name="j" axis="0 1 0" range="-2 1" {}/>
    <geom size=".03" fromto="0 0 0 .3 0 0" type="capsule"/>
    </body></worldbody><actuator><{} joint="j"/></actuator></mujoco>"""


def arm_in(folder, actuator, joint=""):
    (folder / "arm.xml").write_text(ARM.format(joint, actuator))
    canter.new_task(folder / "arm.xml", folder / "arm.toml")
    return folder / "arm.toml"


def torque(task, action, changes):
    steady = {"randomize.strength": 1, "randomize.action_delay": 0, "control.period": 0.002}
    env = canter.make_env(task, steady | changes).unwrapped
    env.reset(seed=0)
    env.step(np.array([action]))
    return env.data.qfrc_actuator[0]


@pytest.mark.parametrize(
    ("actuator", "joint", "low", "high"),
    [
        ('motor ctrlrange="0 1" gear="10"', "", 0, 10),
        ('motor ctrlrange="0 1" gear="-10"', "", -10, 0),
        ('motor ctrlrange="-1 1" gear="-10" forcerange="-0.2 1"', "", -10, 2),
        ('motor ctrlrange="-1 1" gear="10"', 'actuatorfrcrange="-3 20"', -3, 10),
        ('general ctrlrange="0 2" gainprm="-3" biastype="affine" biasprm="1"', "", -5, 1),
    ],
)
def test_a_motor_keeps_both_of_its_limits(tmp_path, actuator, joint, low, high):
    task = arm_in(tmp_path, actuator, joint)
    model = canter.make_env(task).unwrapped.task.rig.model
    assert model.actuator_ctrlrange.tolist() == model.actuator_forcerange.tolist() == [[low, high]]
    assert [torque(task, a, {}) for a in (-1, 0, 1)] == [low, 0, high]
    assert sorted(torque(task, a, {"control.mode": "model"}) for a in (-1, 1)) == [low, high]


@pytest.mark.parametrize(
    ("servo", "targets"),
    [
        ('ctrlrange="-0.1 0.1"', [-0.1, 0.1]),
        ('ctrlrange="-0.5 3"', [-0.5, 1]),
        ('ctrlrange="-0.2 1" gear="-2"', [-0.5, 0.1]),
        ("", [-2, 1]),
    ],
)
def test_a_servos_target_is_within_its_range_and_the_joints(tmp_path, servo, targets):
    rig = canter.make_env(arm_in(tmp_path, f'position kp="50" {servo}')).unwrapped.task.rig
    assert rig.model.actuator_ctrlrange.tolist() == [targets]
    x, _, z = rig.file.goal.point
    assert targets[0] <= np.arctan2(1 - z, x) <= targets[1]


def test_a_servo_keeps_an_uneven_effort_and_the_check_says_so(tmp_path, capsys):
    task = arm_in(tmp_path, 'position kp="500" ctrlrange="-0.2 0.2" forcerange="-1 8"')
    assert [torque(task, a, {}) for a in (-1, 1)] == [-1, 8]
    assert main(["robot", "check", str(task), "--workers", "1"]) == 0
    printed = capsys.readouterr().out
    assert "within -0.2 to 0.2" in printed
    assert "j (-1 to 8)" in printed


@pytest.mark.parametrize("kind", ["walk", "run"])
def test_an_arm_that_is_bolted_down_cannot_travel(tmp_path, kind):
    task = arm_in(tmp_path, 'position kp="50"')
    with pytest.raises(InputError, match="travel along x"):
        canter.make_env(task, {"goal.kind": kind, "goal.speed": 1})
