"""MP4 files that browsers play: H.264, yuv420p, with the index at the front."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av import VideoFrame

from canter.errors import RunError

FRAME_RATE = 25
# How FFmpeg converts RGB. Unless the file says so, players guess from the picture's size.
BT_601, LIMITED_RANGE = 6, 1


def frame_count(seconds: float) -> int:
    return max(1, round(seconds * FRAME_RATE))


@contextmanager
def write_mp4(path: Path) -> Iterator[Callable[[VideoFrame], None]]:
    """Gives a function that appends a frame. The first frame sets the size."""

    def append(frame: VideoFrame) -> None:
        if not codec.is_open:
            codec.width, codec.height = frame.width, frame.height
        container.mux(stream.encode(frame))

    try:
        with av.open(path, "w", format="mp4", options={"movflags": "faststart"}) as container:
            options = {"preset": "veryfast", "crf": "20"}
            stream = container.add_stream("libx264", rate=FRAME_RATE, options=options)
            codec = stream.codec_context
            codec.pix_fmt, codec.colorspace, codec.color_range = "yuv420p", BT_601, LIMITED_RANGE
            yield append
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise RunError(
            f"Writing {path.name} failed: {error.strerror}. Check that the disk has room."
        ) from error


def read_mp4(path: Path) -> Iterator[VideoFrame]:
    with av.open(path) as container:
        yield from container.decode(video=0)
