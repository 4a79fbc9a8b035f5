"""A run folder as bytes, to carry it to another machine and back."""

from pathlib import Path

from canter.runs import disk, folder, layout

# As the writer has it, so that a crash in mid-copy leaves a run that opens and resumes.
_FIRST = [layout.MANIFEST, layout.METRICS, layout.CHECKPOINT]


def read_files(path: Path) -> dict[str, bytes]:
    """Nothing, if there is no folder."""
    files = (file for file in path.rglob("*") if file.is_file() and file.name != layout.LOCK)
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files}


def write_files(path: Path, files: dict[str, bytes]) -> None:
    """Into a new folder, or over an earlier state of the same run."""
    path.mkdir(parents=True, exist_ok=True)
    with folder.locked(path):
        (path / layout.RESULT).unlink(missing_ok=True)
        for name in sorted(files, key=_turn):
            (path / name).parent.mkdir(exist_ok=True)
            disk.replace(path / name, files[name])
        for milestone in (path / layout.MILESTONES).glob("*"):
            if f"{layout.MILESTONES}/{milestone.name}" not in files:
                milestone.unlink()


def _turn(name: str) -> int:
    return _FIRST.index(name) if name in _FIRST else len(_FIRST) + (name == layout.RESULT)
