"""MP4 clips of policies at work, made in other processes."""

from canter.video.filming import Filming, film
from canter.video.jobs import Take

__all__ = ["Filming", "Take", "film"]
