"""Adopt a run that was trained elsewhere. Its files are untrusted.

Only those that a run needs are taken, each to a place that follows from its last name alone, so
no path in an upload is ever used. The report is left behind: it is a page, and could be anything.
"""

import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from canter.analysis import contents, pages
from canter.errors import InputError
from canter.runs import Run, layout
from canter.settings.model import Settings
from canter.web import folders, jobs, orders
from canter.web.models import LONGEST_NAME, LONGEST_TASK, Job, State, User
from canter.web.orders import Refusal
from canter.wording import abbreviate

MAX_DOCUMENT_BYTES = 1_000_000  # a JSON file, which every page reads
_FILES = [
    *(layout.MANIFEST, layout.RESULT, layout.DIAGNOSES),
    *(layout.CHECKPOINT, layout.METRICS, layout.BEST_POLICY, layout.LAST_POLICY),
]
_FOLDERS = {
    "": "|".join(map(re.escape, _FILES)),
    layout.MILESTONES: r"iteration-[0-9]{1,12}\.npz",
    layout.VIDEOS: r"(iteration-[0-9]{1,12}|reel)\.mp4",
}
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class Source(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes]]


def from_folder(owner: User, path: Path) -> Job:
    run = Run(path)
    files = (file for file in run.path.rglob("*") if file.is_file())
    sources = [Source(str(file), file.stat().st_size, partial(file.open, "rb")) for file in files]  # type: ignore[arg-type]
    return _adopt(owner, sources, jobs.plain(run.path.resolve().name)[:LONGEST_NAME])


def from_uploads(owner: User, uploads: Sequence["UploadedFile[bytes]"], name: str = "") -> Job:
    """The files of a run's folder, or one zip of it."""
    if len(uploads) != 1:
        return _adopt(owner, [Source(f.name or "", f.size or 0, f.open) for f in uploads], name)
    name = name or jobs.plain(Path(uploads[0].name or "").stem)[:LONGEST_NAME]
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(uploads[0]))
            if len(members := archive.infolist()) > settings.DATA_UPLOAD_MAX_NUMBER_FILES:
                raise _refusal(
                    "That zip has too many files for one run. Zip only the run's folder."
                )
            # zipfile reads no more of a member than the size that it declares.
            sources = [Source(m.filename, m.file_size, partial(archive.open, m)) for m in members]
            return _adopt(owner, sources, name)
        except Refusal:
            raise
        except _BROKEN_ZIP:
            raise _refusal(
                "That is not a whole, unencrypted zip. Zip the run's folder again."
            ) from None


def _adopt(owner: User, sources: Iterable[Source], name: str) -> Job:
    placed = _place(sources)
    total = sum(source.size for source in placed.values())
    if total > folders.MAX_JOB_BYTES:
        limit = abbreviate(folders.MAX_JOB_BYTES)
        raise _refusal(
            f"That run has {abbreviate(total)}B, and this server takes {limit}B at most."
        )
    jobs.check_room(owner, total)
    job = Job(owner=owner, name=jobs.checked_name(jobs.plain(name) or "Imported run"))
    try:
        for place, source in placed.items():
            (job.folder / place).parent.mkdir(parents=True, exist_ok=True)
            with source.open() as original, (job.folder / place).open("wb") as copy:
                shutil.copyfileobj(original, copy)
        _describe(job)
        job.save(force_insert=True)
    except BaseException:
        shutil.rmtree(job.directory, ignore_errors=True)
        raise
    return job


def _place(sources: Iterable[Source]) -> dict[Path, Source]:
    placed: dict[Path, Source] = {}
    for source in sources:
        name = re.split(r"[/\\]", source.path)[-1]
        folder = next((f for f, names in _FOLDERS.items() if re.fullmatch(names, name)), None)
        if name == layout.STUDY or Path(folder or "", name) in placed:
            raise _refusal("That holds a study, or several runs. Import one run at a time.")
        if name.endswith(".json") and folder is not None and source.size > MAX_DOCUMENT_BYTES:
            raise _refusal(f"Its {name} is larger than any that Canter writes.")
        if folder is not None:
            placed[Path(folder, name)] = source
    if Path(layout.MANIFEST) not in placed:
        raise _refusal(
            f"There is no {layout.MANIFEST} in that. Choose a folder that `canter train` made."
        )
    return placed


def _describe(job: Job) -> None:
    """Making its report proves that every page of it can be shown."""
    try:
        run = Run(job.folder, job.name)
        (job.folder / layout.REPORT).write_bytes(
            pages.report_page(contents.of_run(run), job.folder)
        )
        job.task, job.given = _task_and_settings(run.settings)
        job.state = State.FINISHED if run.has_finished(run.settings) else State.STOPPED
        vars(job).update(folders.summary(job))
        job.clean_fields(exclude=["given", "note", "score", "owner"])
    except InputError as error:
        raise _refusal(folders.scrub(str(error))) from None
    except OSError:
        raise
    except Exception as error:
        raise _refusal("Its files do not fit together. Copy the whole run folder again.") from error


def _task_and_settings(settings: Settings) -> tuple[str, dict[str, Any]]:
    """A run of a task that the catalogue lacks can be looked at, but not trained or cloned."""
    task = orders.catalogue_id(settings.task)
    try:
        weights = orders.check(task, {"env_args": settings.env_args}).given.get("env_args", {})
    except Refusal as refusal:
        altered = "" if "task" in refusal.problems else " (altered)"
        return jobs.plain(task)[: LONGEST_TASK // 2] + altered, {}
    return task, orders.values_of(replace(settings, env_args=weights))


def _refusal(message: str) -> Refusal:
    return Refusal({"files": message})
