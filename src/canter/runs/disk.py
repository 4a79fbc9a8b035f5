"""The ways in which a run's files change. None can harm what was saved before."""

import os
from collections.abc import Mapping
from pathlib import Path

PARTIAL_SUFFIX = ".partial"


def replace(path: Path, data: bytes) -> None:
    """Readers see the old contents or the new, never a mixture."""
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        write_from(partial, 0, data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    """Each by its path within the folder, in order."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        replace(folder / name, data)


def write_from(path: Path, offset: int, data: bytes) -> None:
    """Keep the first `offset` bytes, and make `data` the rest."""
    with path.open("r+b" if path.exists() else "wb") as file:
        file.seek(offset)
        file.write(data)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
