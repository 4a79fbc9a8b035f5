"""Search, evaluate, save and report progress; then score and film."""

from canter.training.filming import make_videos
from canter.training.lifecycle import resume, train
from canter.training.loop import Progress
from canter.training.scoring import evaluate
from canter.training.sweep import Robustness, robustness

__all__ = ["Progress", "Robustness", "evaluate", "make_videos", "resume", "robustness", "train"]
