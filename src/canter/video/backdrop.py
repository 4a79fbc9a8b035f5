"""An endless chequered floor that fades into the sky, in tones of one palette."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from canter.video.camera import FOCAL_LENGTH, Array
from canter.video.framing import Shot

Layer = NDArray[np.float32]  # (HEIGHT, WIDTH)

# Tones run from 0, deep shade, to 255, the haze on the horizon.
PALETTE = {0: (38, 54, 82), 150: (152, 174, 201), 255: (240, 245, 251)}
FLOOR_TONE, HAZE_TONE, TILE_CONTRAST = 165, 255, 17
SKY_FALLOFF = 330  # tones lost for each radian above the horizon
VISIBILITY = 3.6  # camera distances at which haze has hidden most of the floor
SHUTTER = 0.5  # of a frame's time

_CHANNELS = [np.interp(range(256), list(PALETTE), c) for c in zip(*PALETTE.values(), strict=True)]
_PALETTE_BYTES = np.column_stack(_CHANNELS).round().astype(np.uint8).tobytes()


class Backdrop:
    """The floor is the plane through `origin` whose x, y and normal are the columns of `axes`."""

    def __init__(self, shot: Shot, origin: Array, axes: Array) -> None:
        self._origin, self._axes = origin, axes
        self.normal = axes[:, 2]
        # A floor that passed at more than a tile a frame would seem to run backwards.
        tile = max(shot.distance / 6, 2 * np.abs(shot.motions @ axes[:, :2]).max())
        self._tile = 2.0 ** round(math.log2(tile))  # coarse steps, so that takes agree
        self._visibility = VISIBILITY * shot.distance / self._tile

        # Seen from one unit up, per pixel. All of it scales with the eye's height.
        rays = np.moveaxis(shot.camera.grid() @ axes, -1, 0).astype(np.float32, order="C")
        reach = 1 / np.maximum(-rays[2], 1e-4)
        self._reach_squared = reach**2
        self._spots = rays[:2] * reach
        down, across = np.gradient(self._spots, axis=(1, 2))
        self._footprints = np.maximum(np.hypot(down, across), 1 / FOCAL_LENGTH)
        self._haze = HAZE_TONE - SKY_FALLOFF * rays[2].clip(0, 0.3)
        self._floor_below_haze = FLOOR_TONE - self._haze

    def height(self, points: Array) -> Array:
        return (points - self._origin) @ self.normal

    def draw(self, eye: Array, motion: Array, shade: NDArray[np.uint8]) -> Image.Image:
        """`motion` is the eye's move in one frame; `shade` is the tones that each pixel loses."""
        # Python floats, because NumPy's would widen every array to float64.
        x, y, height = ((eye - self._origin) @ self._axes / self._tile).tolist()
        smear_x, smear_y, _ = (SHUTTER * np.abs(motion @ self._axes) / self._tile).tolist()
        height = max(height, 1e-3)

        tones = self._stripes(0, x, height, smear_x)
        tones *= self._stripes(1, y, height, smear_y)
        tones *= TILE_CONTRAST
        tones += self._floor_below_haze
        tones -= shade
        clearness = self._reach_squared * -((height / self._visibility) ** 2)
        tones *= np.exp(clearness, out=clearness)
        tones += self._haze
        picture = Image.fromarray(tones.astype(np.uint8))
        picture.putpalette(_PALETTE_BYTES)
        return picture.convert("RGB")

    def _stripes(self, axis: int, position: float, height: float, smear: float) -> Layer:
        """Bands of +1 and -1, a tile wide, blurred over each pixel's footprint so as not to alias.

        Arguments are in tiles. The arithmetic is in place because it runs on every pixel.
        """
        wave: Layer = self._spots[axis] * (math.pi * height)
        wave += math.pi * (position % 2)
        np.sin(wave, out=wave)
        blur = self._footprints[axis] * height
        blur += smear
        wave /= blur
        wave.clip(-math.pi / 2, math.pi / 2, out=wave)
        # Tiles narrower than the blur melt into one tone.
        blur.clip(0, 1, out=blur)
        blur -= 1
        wave *= blur
        wave *= -2 / math.pi
        return wave
