"""The names within a run folder and a study folder. What users have stored depends on them."""

from pathlib import Path

from canter.policy import BEST_POLICY_FILE

FORMAT_VERSION = 2

MANIFEST = "run.json"
CHECKPOINT = "checkpoint.npz"
METRICS = "metrics.bin"
RESULT = "result.json"
DIAGNOSES = "diagnoses.json"
BEST_POLICY = BEST_POLICY_FILE
LAST_POLICY = "last.npz"
MILESTONES = "milestones"
REPORT = "report.html"
METRICS_TABLE = "metrics.csv"
EVENTS = "tensorboard"
VIDEOS = "videos"
LOCK = ".lock"

STUDY = "study.json"
MEMBERS_TABLE = "members.csv"
SUMMARY_TABLE = "summary.csv"


def member(study: Path, group: str, seed: int) -> Path:
    return study / group / f"seed-{seed}"


def failure(member: Path) -> Path:
    """Beside the member, which may have failed before it had a folder."""
    return member.with_name(f"{member.name}.failed.txt")
