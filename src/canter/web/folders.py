"""Read a job's folder, which is the source of truth."""

import math
import re
import statistics
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.db.models import Sum

from canter.analysis import Study
from canter.errors import InputError
from canter.runs import Run, layout
from canter.web import site
from canter.web.models import Job, State
from canter.wording import abbreviate

MAX_JOB_BYTES = 250_000_000  # for each seed
UNBEGUN = "0-0"  # the stamp of a folder with nothing in it
_CHANGING = (layout.MANIFEST, layout.CHECKPOINT, layout.RESULT, layout.DIAGNOSES, layout.VIDEOS)


def open_job(job: Job) -> Run | Study | None:
    """None until training has begun."""
    if not (job.folder / (layout.STUDY if job.is_study else layout.MANIFEST)).exists():
        return None
    return _study(job.folder, stamp(job)) if job.is_study else Run(job.folder, job.name)


def open_member(job: Job, seed: int, title: str) -> Run | None:
    if not isinstance(study := open_job(job), Study) or seed not in study.plan.seeds:
        return None
    path = layout.member(study.path, study.plan.groups[0].folder, seed)
    return Run(path, title) if (path / layout.MANIFEST).exists() else None


def stamp(job: Job) -> str:
    """Changes whenever what a page shows of the job may have."""
    if not job.is_study:
        return run_stamp(job.folder)
    marks = [*job.folder.glob(f"*/*/{layout.RESULT}"), *job.folder.glob("*/*.txt")]
    return _stamp([job.folder / layout.STUDY, *marks])


def run_stamp(path: Path) -> str:
    return _stamp([path / name for name in _CHANGING])


def summary(job: Job) -> dict[str, Any]:
    """The fields of a job that repeat its folder."""
    fields: dict[str, Any] = {"stamp": stamp(job), "size": size(job), "score": None}
    with suppress(InputError):  # its page names the damage
        match open_job(job):
            case Run(checkpoint=state) as run if state:
                fields |= {
                    "score": run.score,
                    "steps": state.search.steps,
                    "seconds": state.seconds,
                }
            case Study(members=members) if results := [m.result for m in members if m.result]:
                fields["score"] = statistics.median(result.score for result in results)
                fields["steps"] = sum(result.steps for result in results)
                fields["seconds"] = sum(result.search_seconds for result in results)
    if not math.isfinite(fields["score"] or 0):
        fields["score"] = None
    return fields


def refresh(job: Job) -> None:
    """Catch up with what another program, such as `canter resume`, has done to the folder."""
    if job.is_active or job.stamp == stamp(job):
        return
    fields = summary(job)
    with suppress(InputError):
        if isinstance(run := open_job(job), Run) and run.has_finished(run.settings):
            fields |= {"state": State.FINISHED, "note": ""}
    Job.objects.filter(pk=job.pk, state=job.state).update(**fields)
    vars(job).update(fields)


def size(job: Job) -> int:
    total = 0
    for path in job.folder.rglob("*"):
        with suppress(FileNotFoundError):  # a draft that has just been renamed
            total += path.stat().st_size
    return total


def stored_bytes(owner_id: int) -> int:
    return Job.objects.filter(owner_id=owner_id).aggregate(total=Sum("size"))["total"] or 0


def shortage(owner_id: int, more: int = 0) -> str:
    """Why the user can store no more, if so."""
    allowed = site.current().user_bytes
    if stored_bytes(owner_id) + more < allowed:
        return ""
    return f"Your runs fill the {abbreviate(allowed)}B that you have here. Delete some to go on."


def scrub(message: str) -> str:
    """A visitor has no use for the server's paths."""
    jobs = re.escape(str(site.current().directory / "jobs"))
    return re.sub(rf"{jobs}\W\w+\W?|\0", "", message)


def _stamp(paths: list[Path]) -> str:
    times = []
    for path in paths:
        with suppress(FileNotFoundError):
            times.append(path.stat().st_mtime_ns)
    return f"{len(times)}-{sum(times) % 2**64:x}"


@lru_cache(maxsize=32)
def _study(path: Path, stamp: str) -> Study:
    """It reads every member, and each of its figures would do so again."""
    return Study(path)
