"""Stock MuJoCo's `mujoco.batch`, with the task's code running on NumPy arrays of episodes."""

from canter.engines.mujoco.engine import MujocoEngine

__all__ = ["MujocoEngine"]
