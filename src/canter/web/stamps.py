"""Short texts that change whenever a folder's contents do, and cost no reading."""

from contextlib import suppress
from pathlib import Path

from canter.runs import layout

EMPTY = "0-0"
_CHANGING = (layout.MANIFEST, layout.CHECKPOINT, layout.RESULT, layout.DIAGNOSES, layout.VIDEOS)


def of_run(path: Path) -> str:
    return of([path / name for name in _CHANGING])


def of_study(path: Path) -> str:
    """It heeds a seed only once that has ended, as the study's figures do."""
    return of([path / layout.STUDY, *path.glob(f"*/*/{layout.RESULT}"), *path.glob("*/*.txt")])


def of(paths: list[Path]) -> str:
    times = []
    for path in paths:
        with suppress(FileNotFoundError):
            times.append(path.stat().st_mtime_ns)
    return f"{len(times)}-{sum(times) % 2**64:x}"
