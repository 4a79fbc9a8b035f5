"""A task file with its model and assets: read as a whole, and copied as a whole."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from canter.tasks.taskfile import document
from canter.tasks.taskfile.document import Changes
from canter.tasks.taskfile.gathering import gather
from canter.tasks.taskfile.model_files import MAIN, ModelFiles
from canter.tasks.taskfile.schema import TaskFile
from canter.tasks.taskfile.sources import Sources


def read_task(path: Path, changes: Changes | None = None) -> TaskFile:
    """Without its model."""
    return document.parse(document.read_text(path), path.name, changes)


def model_folder(name: str) -> str:
    """Where Canter puts the model of the task file with this name."""
    return f"{Path(name).stem}.model"


@dataclass(frozen=True)
class Bundle:
    name: str  # of the task file
    text: str = field(repr=False)
    file: TaskFile
    model: ModelFiles

    @classmethod
    def read(cls, path: Path, changes: Changes | None = None, confine: Path | None = None) -> Self:
        return cls(path.name, *_read(path, changes, Sources(confine)))

    @property
    def contents(self) -> dict[str, bytes]:
        """The files of a copy, by their relative paths. The task file comes last."""
        folder = model_folder(self.name)
        text = document.edit(self.text, self.name, {"model": f"{folder}/{MAIN}"})
        files = {f"{folder}/{name}": content for name, content in self.model.contents.items()}
        return files | {self.name: text.encode()}


def digest(path: Path) -> str:
    """Of the bytes of a task file, and of every file that it draws on."""
    _read(path, None, sources := Sources(None))
    return hashlib.sha256(b"".join(sorted(sources.digests))).hexdigest()


def _read(
    path: Path, changes: Changes | None, sources: Sources
) -> tuple[str, TaskFile, ModelFiles]:
    if path.is_file():  # else `read_text` has better advice
        sources.read(path)
    text = document.read_text(path)
    file = document.parse(text, path.name, changes)
    model = sources.find(file.model, [path.parent]) or path.parent / file.model
    return text, file, gather(model, sources)
