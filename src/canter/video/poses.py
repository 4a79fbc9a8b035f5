"""The poses of a MuJoCo episode, at the frame rate rather than the control rate."""

import mujoco
import numpy as np

from canter.video.camera import Array
from canter.video.mp4 import FRAME_RATE, frame_count


def resample(model: mujoco.MjModel, qpos: Array, period: float, duration: float) -> Array:
    """Poses (frames, nq) from `qpos` (steps + 1, nq), whose rows are `period` seconds apart."""
    last = len(qpos) - 1
    poses = np.empty((frame_count(duration), model.nq))
    velocity = np.empty(model.nv)
    for frame, pose in enumerate(poses):
        step, fraction = divmod(frame / FRAME_RATE / period, 1)
        before, after = qpos[min(int(step), last)], qpos[min(int(step) + 1, last)]
        # MuJoCo's own arithmetic, because quaternions cannot be blended linearly.
        mujoco.mj_differentiatePos(model, velocity, 1.0, before, after)
        pose[:] = before
        mujoco.mj_integratePos(model, pose, velocity, fraction)
    return poses
