"""A MuJoCo model as the camera sees it: visible geoms, their colours, and a floor."""

import itertools
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from canter.video.camera import Array

SHOWN_GROUPS = np.array([1, 1, 1, 0, 0, 0], dtype=np.uint8)  # as in MuJoCo's viewer
HIDDEN_GROUP = 5
DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)
CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True)
class Hits:
    """What each of R rays met first."""

    geoms: NDArray[np.int32]  # (R,) -1 for nothing
    distances: Array  # (R,)
    normals: Array  # (R, 3)


class Scene:
    """Takes over the model: its floor is hidden from rays, to be drawn without an edge instead."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self.data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, self.data)

        rgba = _colours(model)
        self.colours = rgba[:, :3]
        self.fixed = model.body_weldid[model.geom_bodyid] == 0
        planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        upward = self.data.geom_xmat[:, 8] > 0.5
        floors = np.flatnonzero(planes & upward)
        self.floor = int(floors[0]) if floors.size else None
        if self.floor is not None:
            model.geom_group[self.floor] = HIDDEN_GROUP

        self.visible = (SHOWN_GROUPS[model.geom_group.clip(0, 5)] == 1) & (rgba[:, 3] > 0)
        self.solid = self.visible & ~planes
        middles, half_sizes = model.geom_aabb[:, None, :3], model.geom_aabb[:, None, 3:]
        self._corners = middles + CORNERS * half_sizes

    def pose(self, qpos: Array) -> None:
        self.data.qpos[:] = qpos
        mujoco.mj_kinematics(self.model, self.data)

    def boxes(self, geoms: NDArray[np.bool_]) -> Array:
        """The corners (G, 8, 3) of a box around each chosen geom, in the current pose."""
        rotations = self.data.geom_xmat[geoms].reshape(-1, 3, 3)
        corners: Array = self._corners[geoms] @ rotations.mT + self.data.geom_xpos[geoms, None]
        return corners

    def cast(self, origin: Array, rays: Array) -> Hits:
        """Follow unit vectors (R, 3) from one point."""
        count = len(rays)
        hits = Hits(np.empty(count, dtype=np.int32), np.empty(count), np.empty((count, 3)))
        mujoco.mj_multiRay(
            self.model,
            self.data,
            pnt=origin,
            vec=rays.ravel(),
            geomgroup=SHOWN_GROUPS,
            flg_static=True,
            bodyexclude=-1,
            geomid=hits.geoms,
            dist=hits.distances,
            normal=hits.normals.ravel(),
            nray=count,
            cutoff=mujoco.mjMAXVAL,
        )
        return hits


def _colours(model: mujoco.MjModel) -> NDArray[np.float32]:
    """RGBA (ngeom, 4). As in MuJoCo, a geom's own colour overrides its material's."""
    rgba: NDArray[np.float32] = model.geom_rgba.copy()
    inherits = (model.geom_matid >= 0) & (rgba == DEFAULT_RGBA).all(axis=1)
    rgba[inherits] = model.mat_rgba[model.geom_matid[inherits]]
    return rgba
