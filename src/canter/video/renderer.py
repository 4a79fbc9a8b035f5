"""Draws poses with MuJoCo's ray casting and NumPy, so it needs no display and no GL library.

Few rays are cast: none at the floor, none outside the geoms' boxes, extra ones only along edges.
"""

from collections.abc import Iterator

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from canter.video.backdrop import Backdrop
from canter.video.camera import HEIGHT, WIDTH, Array
from canter.video.framing import Shot, compose
from canter.video.scene import Scene

SUN = np.array([-0.28, -0.42, 0.86]) / np.linalg.norm([-0.28, -0.42, 0.86])  # towards it
SUN_DISTANCE = 20  # camera distances; rays share one origin, so the sun is a far lamp
SHADOW_STRIDE = (
    3  # pixels to a ray, across; downwards the floor is foreshortened and needs one each
)
SHADOW_BLUR = ImageFilter.BoxBlur((0.7, 1.5))
SHADOW_TONES = 72
EDGE_SAMPLES = np.array([[3, 1], [7, 3], [5, 7], [1, 5]]) / 8  # a rotated grid within the pixel


def render(model: mujoco.MjModel, poses: Array) -> Iterator[Image.Image]:
    """One picture for each row of `poses` (frames, nq)."""
    scene = Scene(model)
    shot = compose(scene, poses)
    renderer = Renderer(scene, shot)
    motions = np.diff(shot.eyes, axis=0, prepend=shot.eyes[:1])
    for qpos, eye, motion in zip(poses, shot.eyes, motions, strict=True):
        scene.pose(qpos)
        yield renderer.draw(eye, motion)


class Renderer:
    def __init__(self, scene: Scene, shot: Shot) -> None:
        self._scene, self._camera, self._distance = scene, shot.camera, shot.distance
        self._backdrop = Backdrop(shot.camera, *_floor(scene, shot), shot.distance)
        self._rays = shot.camera.grid().reshape(-1, 3)
        self._shadow_rays = shot.camera.grid(SHADOW_STRIDE)
        glint = SUN - shot.camera.axes[2]
        self._lights = np.stack(
            [SUN, (0, 0, 1), -shot.camera.axes[2], glint / np.linalg.norm(glint)]
        )

    def draw(self, eye: Array, motion: Array) -> Image.Image:
        picture = self._backdrop.draw(eye, motion, self._shadows(eye))
        geoms = Image.fromarray(self._geoms(eye))
        picture.paste(geoms, mask=geoms)
        return picture

    def _geoms(self, eye: Array) -> NDArray[np.uint8]:
        """An RGBA layer that is clear wherever the backdrop shows."""
        scene = self._scene
        layer = np.zeros((HEIGHT * WIDTH, 4), dtype=np.uint8)
        geoms = np.full(HEIGHT * WIDTH, -1, dtype=np.int32)
        pixels = np.flatnonzero(self._camera.coverage(scene.boxes(scene.visible) - eye))
        geoms[pixels], layer[pixels] = self._look(eye, self._rays.take(pixels, axis=0))

        edges = np.flatnonzero(_edges(geoms.reshape(HEIGHT, WIDTH)))
        rows, columns = np.divmod(edges, WIDTH)
        rays = self._camera.rays(columns + EDGE_SAMPLES[:, :1], rows + EDGE_SAMPLES[:, 1:])
        _, samples = self._look(eye, rays.reshape(-1, 3))
        sums = samples.reshape(len(EDGE_SAMPLES), -1, 4).sum(axis=0)
        layer[edges, :3] = sums[:, :3] * 255 // np.maximum(sums[:, 3:], 1)
        layer[edges, 3] = sums[:, 3] // len(EDGE_SAMPLES)
        return layer.reshape(HEIGHT, WIDTH, 4)

    def _look(self, eye: Array, rays: Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
        """The geom (R,) and the colour (R, 4) that each ray sees; -1 and clear for none."""
        hits = self._scene.cast(eye, rays)
        heights = self._backdrop.height(eye) + hits.distances * (rays @ self._backdrop.normal)
        hits.geoms[heights < 0] = -1
        seen = np.flatnonzero(hits.geoms >= 0)

        sun, sky, facing, glint = self._lights @ hits.normals.take(seen, axis=0).T
        light = 0.42 + 0.5 * sun.clip(0) + 0.1 * sky + 0.24 * facing
        highlight = 0.22 * np.exp(40 * (glint - 1))
        rgb = self._scene.colours.take(hits.geoms[seen], axis=0).T * light + highlight
        rgba = np.zeros((len(rays), 4), dtype=np.uint8)
        rgba[seen, :3] = (255 * rgb).clip(0, 255).T
        rgba[seen, 3] = 255
        return hits.geoms, rgba

    def _shadows(self, eye: Array) -> NDArray[np.uint8]:
        """The tones (HEIGHT, WIDTH) that the floor loses where geoms hide the sun from it."""
        scene, floor = self._scene, self._backdrop
        sun = eye + self._distance * (self._camera.axes[2] + SUN_DISTANCE * SUN)
        beams = scene.boxes(scene.solid) - sun
        outlines = sun - beams * (floor.height(sun) / (beams @ floor.normal))[..., None]
        descents = -self._shadow_rays @ floor.normal
        near = self._camera.coverage(outlines - eye, SHADOW_STRIDE) & (descents > 0)

        spots = eye + self._shadow_rays[near] * (floor.height(eye) / descents[near, None])
        lengths = np.linalg.norm(spots - sun, axis=1)
        hits = scene.cast(sun, (spots - sun) / lengths[:, None])
        shade = np.zeros(near.shape, dtype=np.uint8)
        shade[near] = SHADOW_TONES * ((hits.geoms >= 0) & (hits.distances < lengths))
        soft = Image.fromarray(shade).filter(SHADOW_BLUR)
        return np.asarray(soft.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))


def _floor(scene: Scene, shot: Shot) -> tuple[Array, Array]:
    """The origin and axes of the model's floor. A model without one gets one just below it."""
    if scene.floor is None:
        return np.array([0.0, 0.0, shot.lowest - 0.05 * shot.distance]), np.eye(3)
    return scene.data.geom_xpos[scene.floor], scene.data.geom_xmat[scene.floor].reshape(3, 3)


def _edges(geoms: NDArray[np.int32]) -> NDArray[np.bool_]:
    """The pixels that show another geom than one of their four neighbours does."""
    edges = np.zeros(geoms.shape, dtype=bool)
    across, down = geoms[:, 1:] != geoms[:, :-1], geoms[1:] != geoms[:-1]
    edges[:, 1:] |= across
    edges[:, :-1] |= across
    edges[1:] |= down
    edges[:-1] |= down
    return edges
