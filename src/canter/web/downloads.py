"""The files that an owner can fetch of a run or a study."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from django.http import FileResponse, Http404, HttpRequest
from django.http.response import HttpResponseBase
from whitenoise.middleware import WhiteNoiseMiddleware
from whitenoise.responders import StaticFile

from canter.analysis import pages, tables
from canter.analysis.study import Study
from canter.runs import Run, disk, layout
from canter.web.subjects import Subject


class Download(NamedTuple):
    label: str
    make: Callable[[], IO[bytes]]


def offered(subject: Subject) -> dict[str, Download]:
    """By file name."""
    stored, found = subject.stored, dict[str, Download]()

    def offer(name: str, label: str, make: Callable[[], bytes]) -> None:
        found[name] = Download(label, lambda: io.BytesIO(make()))

    if isinstance(stored, Run) and (policy := stored.path / layout.BEST_POLICY).exists():
        offer(layout.BEST_POLICY, "Policy, for canter.load", policy.read_bytes)
        offer(
            layout.METRICS_TABLE, "Metrics", lambda: tables.columns_to_csv(tables.metrics(stored))
        )
    if isinstance(stored, Study):
        offer(
            layout.MEMBERS_TABLE,
            "Every seed",
            lambda: tables.rows_to_csv(tables.members(stored.groups)),
        )
        offer(
            layout.SUMMARY_TABLE,
            "Summary",
            lambda: tables.rows_to_csv(tables.summary(stored.groups)),
        )
    if stored:
        offer(layout.REPORT, "Report", lambda: pages.report_page(subject.contents(), None))
        for video in _videos(subject).values():
            if video.stem == "reel":
                offer(video.name, "Videos side by side", video.read_bytes)
        found["folder.zip"] = Download("Whole folder", lambda: _zipped(stored.path, _stem(subject)))
    return found


def attachment(subject: Subject, name: str) -> FileResponse:
    if not (download := offered(subject).get(name)):
        raise Http404
    filename = f"{_stem(subject)}.zip" if name == "folder.zip" else f"{_stem(subject)}-{name}"
    return FileResponse(download.make(), as_attachment=True, filename=filename)


def video(request: HttpRequest, subject: Subject, name: str) -> HttpResponseBase:
    """Through WhiteNoise, since Django's own FileResponse ignores Range, and so cannot seek."""
    if not (path := _videos(subject).get(name)):
        raise Http404
    file = StaticFile(str(path), [("Content-Type", "video/mp4")])
    response: HttpResponseBase = WhiteNoiseMiddleware.serve(file, request)
    response["Accept-Ranges"] = "bytes"
    return response


def _videos(subject: Subject) -> dict[str, Path]:
    stored = subject.stored
    return {path.name: path for path in stored.videos} if isinstance(stored, Run) else {}


def _stem(subject: Subject) -> str:
    return re.sub(r"\W+", "-", subject.title).strip("-")[:60] or "run"


def _zipped(folder: Path, stem: str) -> IO[bytes]:
    """Sorted, a checkpoint comes before the metrics that it vouches for, which only grow."""
    file = TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(file, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path.name != layout.LOCK and path.suffix != disk.PARTIAL_SUFFIX:
                archive.write(path, Path(stem, path.relative_to(folder)))
    file.seek(0)
    return file
