"""The names within a run folder. Stored runs depend on them."""

from canter.policy import BEST_POLICY_FILE

FORMAT_VERSION = 2

MANIFEST = "run.json"
CHECKPOINT = "checkpoint.npz"
METRICS = "metrics.bin"
RESULT = "result.json"
BEST_POLICY = BEST_POLICY_FILE
LAST_POLICY = "last.npz"
MILESTONES = "milestones"
VIDEOS = "videos"
LOCK = ".lock"
