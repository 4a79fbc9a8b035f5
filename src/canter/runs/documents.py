"""The JSON files: what a run is, what came of it, and which runs make up a study."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import pydantic

from canter import archive
from canter.runs import migrations
from canter.runs.layout import FORMAT_VERSION, kept_task
from canter.runs.metrics import Column
from canter.search.ars import Algorithm
from canter.settings.model import Settings
from canter.tasks.provenance import Provenance
from canter.tasks.stock import TaskSpec


@dataclass(frozen=True)
class Manifest:
    created: str  # ISO 8601
    settings: Settings  # resolved, so that a later change of preset leaves this run alone
    algorithm: Algorithm
    provenance: Provenance
    columns: list[Column]  # of the metrics
    stops_changed: bool = False  # by a resume, so that from scratch they may be met elsewhere
    folder: Path = field(default=Path(), compare=False)  # where it was read; never stored

    @property
    def task(self) -> TaskSpec:
        return kept_task(self.folder, TaskSpec(self.settings.task, self.settings.env_args))


@dataclass(frozen=True)
class Result:
    task: str
    engine: str
    stopped: str  # iterations, steps, time, target or callback
    iterations: int
    episodes: int
    steps: int
    search_seconds: float
    best_iteration: int
    score: float
    score_std: float
    score_returns: list[float]
    best_start: int = 0
    starts: int = 1  # begun, in all races


@dataclass(frozen=True)
class Diagnosis:
    name: str
    iteration: int
    message: str  # begins with the name


@dataclass(frozen=True)
class Findings:
    diagnoses: list[Diagnosis]


@dataclass(frozen=True)
class GroupPlan:
    """One task with one cell of the grid. It has a member for each seed."""

    folder: Annotated[str, pydantic.Field(pattern=r"^\w[\w.,=+-]*$")]  # within the study's
    cell: dict[str, Any]
    settings: Settings  # resolved, unless refused
    refusal: str | None = None  # why no run can have these settings


@dataclass(frozen=True)
class StudyPlan:
    created: str
    seeds: list[int]
    groups: list[GroupPlan]


Document = TypeVar("Document", Manifest, Result, Findings, StudyPlan)
_KINDS = {Manifest: "run", Result: "result", Findings: "diagnoses", StudyPlan: "study"}
# Building one costs more than reading a file.
_validator: Callable[[Any], pydantic.TypeAdapter[Any]] = cache(pydantic.TypeAdapter)


def encode(document: Document) -> bytes:
    stamp = archive.stamp(_KINDS[type(document)], FORMAT_VERSION)
    fields = {name: value for name, value in asdict(document).items() if name != "folder"}
    return json.dumps(stamp | fields, indent=2).encode() + b"\n"


def read(path: Path, shape: type[Document]) -> Document:
    with archive.reading(path, _KINDS[shape]):
        fields = json.loads(path.read_bytes())
        archive.check_stamp(path, fields, _KINDS[shape], FORMAT_VERSION)
        if shape is Manifest:
            migrations.manifest(fields)
            fields["folder"] = path.parent
        try:
            return cast(Document, _validator(shape).validate_python(fields))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
