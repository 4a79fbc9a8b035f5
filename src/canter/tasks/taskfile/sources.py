"""Find and read the files that a model names, within limits and perhaps within one folder."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from canter.errors import InputError

MOST_FILES = 1000
MOST_BYTES = 1 << 28
PACKAGE_DEPTH = 4  # folders from a URDF up to the one that holds its package


class Sources:
    """With `confine`, only plain files within that folder."""

    def __init__(self, confine: Path | None) -> None:
        self._root = confine and _normal(confine)
        self._files = self._bytes = 0
        self.digests: set[bytes] = set()  # of all that has been read

    @property
    def is_confined(self) -> bool:
        return self._root is not None

    def around(self, folder: Path) -> list[Path]:
        """The folders above this one in which to look for a package."""
        above = _normal(folder).parents[:PACKAGE_DEPTH]
        return [each for each in above if not self._root or each.is_relative_to(self._root)]

    def find(self, name: str, folders: Iterable[Path]) -> Path | None:
        """In the first folder that has it. Files from Windows may be named in another case."""
        for folder in folders:
            if not self._is_within(place := _normal(folder / name.replace("\\", "/"))):
                raise _outside(name)
            if found := self._existing(place):
                return found
        return None

    def read(self, path: Path) -> bytes:
        path = _normal(path)
        if not self._is_within(path):
            raise _outside(path.name)
        self._refuse_links(path)
        try:
            if not path.is_file():
                raise InputError(f"There is no file {path.name if self._root else path}.")
            self._files, self._bytes = self._files + 1, self._bytes + path.stat().st_size
            if self._files > MOST_FILES or self._bytes > MOST_BYTES:
                raise InputError(
                    f"With {path.name}, the model has over {MOST_FILES:,} files or "
                    f"{MOST_BYTES >> 20} MiB. Use fewer or coarser meshes."
                )
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path.name}: {error.strerror}.") from None
        self.digests.add(hashlib.sha256(content).digest())
        return content

    def _is_within(self, path: Path) -> bool:
        return not self._root or path.is_relative_to(self._root)

    def _refuse_links(self, path: Path) -> None:
        for part in (path, *path.parents) if self._root else ():
            if part == self._root:
                return
            if os.path.islink(part):  # noqa: PTH114 (it takes names that are too long)
                raise InputError(f"{part.name} is a link, and links are not allowed here.")

    def _existing(self, path: Path) -> Path | None:
        self._refuse_links(path)
        try:
            found = self._root or Path(path.anchor)
            for part in path.relative_to(found).parts:
                if not (found / part).exists():
                    alike = (e.name for e in sorted(found.iterdir()))
                    part = next((name for name in alike if name.lower() == part.lower()), part)
                self._refuse_links(found := found / part)
            return found if found.is_file() else None
        except OSError:
            return None


def _normal(path: Path) -> Path:
    """Absolute and without `..`, by its text alone, so that no link is followed."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _outside(name: str) -> InputError:
    return InputError(f"{name} lies outside the model's folder. Keep every file within it.")
