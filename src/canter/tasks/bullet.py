"""A quicker step for PyBullet's walkers.

Two thirds of a stock step go on asking about one joint or link at a time. This one drives the same
simulation, asks once for all of them, and gives the same observations and rewards.
"""

import math
from typing import Any

import gymnasium
import numpy as np

from canter.tasks.stock import BULLET_MODULE, Env

# Each with the Gymnasium task that has the same robot.
WALKERS = {
    f"{BULLET_MODULE}:AntBulletEnv-v0": "Ant-v5",
    f"{BULLET_MODULE}:HalfCheetahBulletEnv-v0": "HalfCheetah-v5",
    f"{BULLET_MODULE}:HopperBulletEnv-v0": "Hopper-v5",
    f"{BULLET_MODULE}:Walker2DBulletEnv-v0": "Walker2d-v5",
}
SPEED_SCALE, JOINT_SPEED_SCALE, OBSERVATION_BOUND = 0.3, 0.1, 5
AT_LIMIT = np.float32(0.99)  # of the way from the middle of a joint's range to its end


class BriskWalker(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, end_on_fall: bool = False) -> None:
        import pybullet

        super().__init__(env)
        self._bullet, self._end_on_fall = pybullet, end_on_fall
        self._stock: Any = env.unwrapped

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        outcome = self.env.reset(seed=seed, options=options)
        robot = self._robot = self._stock.robot
        self._client, self._body = self._stock.physicsClientId, robot.objects[0]
        joints = robot.ordered_joints
        self._joints = [joint.jointIndex for joint in joints]
        self._gears = [robot.power * joint.power_coef for joint in joints]
        self._ranges = [(joint.lowerLimit, joint.upperLimit - joint.lowerLimit) for joint in joints]
        self._feet = [foot.bodyPartIndex for foot in robot.feet]
        self._links = [
            part.bodyPartIndex for part in robot.parts.values() if part.bodyPartIndex >= 0
        ]
        return outcome

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        bullet, stock, robot, efforts = self._bullet, self._stock, self._robot, action.tolist()
        torques = [gear * effort for gear, effort in zip(self._gears, efforts, strict=True)]
        bullet.setJointMotorControlArray(
            self._body,
            self._joints,
            bullet.TORQUE_CONTROL,
            forces=torques,
            physicsClientId=self._client,
        )
        bullet.stepSimulation(self._client)

        motion, distance = self._motion()
        joints = self._joint_readings()
        # As in the stock step, the feet are those of the step before.
        readings = np.array([*motion, *joints, *robot.feet_contact.tolist()], np.float32)
        observation = np.minimum(np.maximum(readings, -OBSERVATION_BOUND), OBSERVATION_BOUND)
        stock._alive = robot.alive_bonus(observation[0] + robot.initial_z, motion[-1])
        self._feel_the_floor()

        before, stock.potential = stock.potential, -distance / stock.scene.dt
        rounded = readings[len(motion) : len(motion) + len(joints)].tolist()
        power = sum(abs(a * speed) for a, speed in zip(efforts, rounded[1::2], strict=True))
        costs = stock.electricity_cost * power + stock.stall_torque_cost * math.hypot(*efforts) ** 2
        at_limits = sum(abs(position) > float(AT_LIMIT) for position in rounded[::2])
        reward = stock._alive + stock.potential - before + costs / len(efforts)
        reward += stock.joints_at_limit_cost * at_limits
        has_ended = stock._isDone() or (self._end_on_fall and stock._alive < 0)
        return observation, reward, has_ended, False, {}

    def _motion(self) -> tuple[list[float], float]:
        """What the robot senses of its torso, and how far it is from its target."""
        bullet, robot, body, client = self._bullet, self._robot, self._body, self._client
        places = [link[0] for link in bullet.getLinkStates(body, self._links, 0, 0, client)]
        if (torso := robot.robot_body.bodyPartIndex) < 0:
            place, turn = bullet.getBasePositionAndOrientation(body, client)
            vx, vy, vz = bullet.getBaseVelocity(body, client)[0]
            places.append(place)
        else:  # the stock task takes a planar robot's rate of yaw for its sideways speed
            place, turn, *_, (vx, _, vz), (_, _, vy) = bullet.getLinkState(
                body, torso, 1, 0, client
            )
        roll, pitch, yaw = bullet.getEulerFromQuaternion(turn)

        # The robot's place is the mean of its parts, of which the floor, at the origin, is one.
        xs, ys, _ = zip(*places, strict=True)
        dx = robot.walk_target_x - sum(xs) / len(robot.parts)
        dy = robot.walk_target_y - sum(ys) / len(robot.parts)
        bearing, cos, sin = math.atan2(dy, dx) - yaw, math.cos(yaw), math.sin(yaw)
        speeds = (SPEED_SCALE * speed for speed in (cos * vx + sin * vy, cos * vy - sin * vx, vz))
        rise = place[2] - robot.initial_z
        return [rise, math.sin(bearing), math.cos(bearing), *speeds, roll, pitch], math.hypot(
            dx, dy
        )

    def _joint_readings(self) -> list[float]:
        readings = []
        states = self._bullet.getJointStates(self._body, self._joints, self._client)
        for (low, span), (position, speed, _, _) in zip(self._ranges, states, strict=True):
            readings += [2 * (position - low) / span - 1, JOINT_SPEED_SCALE * speed]
        return readings

    def _feel_the_floor(self) -> None:
        contacts = self._bullet.getContactPoints(self._body, physicsClientId=self._client)
        floors = self._stock.ground_ids
        touching = {contact[3] for contact in contacts if (contact[2], contact[4]) in floors}
        self._robot.feet_contact[:] = [foot in touching for foot in self._feet]
