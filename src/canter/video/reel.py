"""Clips side by side."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from av import VideoFrame

from canter.video.camera import HEIGHT, WIDTH
from canter.video.mp4 import read_mp4

GUTTER = 4  # pixels
WHITE_LUMA, NO_CHROMA = 235, 128


def side_by_side(clips: Sequence[Path]) -> Iterator[VideoFrame]:
    """Lasts as long as the longest clip; the others hold their last frame."""
    pitch = WIDTH + GUTTER
    width = len(clips) * pitch - GUTTER
    # Staying in yuv420p saves two conversions. Its array is the luma above two half-size planes.
    canvas = np.full((HEIGHT * 3 // 2, width), NO_CHROMA, dtype=np.uint8)
    luma, chroma = canvas[:HEIGHT], canvas[HEIGHT:].reshape(HEIGHT, width // 2)
    luma[:] = WHITE_LUMA
    for frames in itertools.zip_longest(*map(read_mp4, clips)):
        for left, frame in zip(itertools.count(0, pitch), frames):
            if frame is not None:
                panel = frame.to_ndarray()
                luma[:, left : left + WIDTH] = panel[:HEIGHT]
                chroma[:, left // 2 : (left + WIDTH) // 2] = panel[HEIGHT:].reshape(HEIGHT, -1)
        yield VideoFrame.from_ndarray(canvas, format="yuv420p")
