"""Where to put the camera, worked out from the robot's joints, shape and recorded path."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from canter.errors import RunError
from canter.video.camera import Array, Camera
from canter.video.mp4 import FRAME_RATE
from canter.video.scene import CORNERS, Scene

HEADING = math.radians(112)  # from the side and a little ahead: robots run along +x
UPRIGHT_DIP, FLAT_DIP = math.radians(11), math.radians(42)
STEADYING = 0.25  # seconds over which the camera averages the robot's path
RESTING_FILL = 0.66  # of the picture; the rest is room to move, so that takes share one scale
WIDEST_FILL = 0.92


@dataclass(frozen=True)
class Shot:
    camera: Camera
    eyes: Array  # (frames, 3)
    distance: float  # from each eye to what it looks at
    lowest: float  # the least height that the subject reaches

    @property
    def motions(self) -> Array:
        """How far the eye moves (frames, 3) to reach each frame."""
        return np.diff(self.eyes, axis=0, prepend=self.eyes[:1])


def compose(scene: Scene, poses: Array) -> Shot:
    """Follow a robot that can travel. Stand still for one that cannot, and show its setting."""
    robot, travels = _robot(scene)
    subject = robot if travels else scene.solid
    if not subject.any():
        raise RunError("The model has nothing to film. Give it a visible geom in group 0, 1 or 2.")
    bounds = np.array([_bounds(scene, subject, qpos) for qpos in poses])  # (frames, 2, 3)
    middles, half_sizes = bounds.mean(axis=1), (bounds[:, 1] - bounds[:, 0]) / 2

    # The model's own pose tells its build. An episode may start with the robot in a heap.
    build = np.ptp(_bounds(scene, robot if robot.any() else subject, scene.model.qpos0), axis=0)
    uprightness = build[2] / build.max()
    camera = Camera.facing(HEADING, np.interp(uprightness, (0.1, 0.4), (FLAT_DIP, UPRIGHT_DIP)))

    if travels:
        targets = _steady(middles)
        resting = camera.distance_to_fit(CORNERS * build / 2, RESTING_FILL)
    else:
        middle = (bounds[:, 0].min(axis=0) + bounds[:, 1].max(axis=0)) / 2
        targets, resting = np.broadcast_to(middle, middles.shape), 0.0
    corners = (middles - targets)[:, None] + CORNERS * half_sizes[:, None]
    distance = max(resting, camera.distance_to_fit(corners, WIDEST_FILL))
    return Shot(camera, targets - distance * camera.axes[2], distance, bounds[:, 0, 2].min())


def _robot(scene: Scene) -> tuple[NDArray[np.bool_], bool]:
    """The geoms of the robot, and whether it can go any distance.

    The robot is the tree of bodies with the most joints: the others are balls, goals and the like.
    """
    model = scene.model
    trees = model.body_rootid[model.jnt_bodyid]
    robot = np.bincount(trees, minlength=1).argmax()
    free = model.jnt_type == mujoco.mjtJoint.mjJNT_FREE
    loose = (model.jnt_limited == 0) & (model.jnt_stiffness == 0)
    slides_forever = (model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE) & loose
    travels = (free | slides_forever)[trees == robot].any()
    geoms: NDArray[np.bool_] = scene.solid & (model.body_rootid[model.geom_bodyid] == robot)
    return geoms, bool(travels and geoms.any())


def _bounds(scene: Scene, subject: NDArray[np.bool_], qpos: Array) -> Array:
    scene.pose(qpos)
    corners = scene.boxes(subject).reshape(-1, 3)
    return np.stack([corners.min(axis=0), corners.max(axis=0)])


def _steady(path: Array) -> Array:
    """Smooth a path (frames, 3) with no lag, which is possible because all of it is known."""
    spread = STEADYING * FRAME_RATE
    reach = math.ceil(3 * spread)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / spread) ** 2)
    # An odd reflection carries the velocity past each end, so the camera does not brake there.
    padded = np.pad(path, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(weights), axis=0)
    smooth: Array = windows @ (weights / weights.sum())
    return smooth
