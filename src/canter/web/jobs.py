"""What an owner can do with their jobs. The pages and the API both come through here."""

import shutil
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from canter.analysis import Study
from canter.runs import Run
from canter.settings.model import STOPS
from canter.training.stops import leave_finished
from canter.web import folders, orders
from canter.web.models import ACTIVE, LONGEST_NAME, Job, State, User
from canter.web.orders import Order, Refusal
from canter.web.queue import dispatcher

MAX_ACTIVE = 10  # of one user's, queued or running
MAX_STORED = 10_000
SORTS = ("created", "name", "task", "state", "score", "steps", "seconds")


def owned(owner: User, id: str) -> Job:
    """The one way to a job. Someone else's is as absent as one that never was."""
    job = get_object_or_404(Job, owner=owner, id=plain(id))
    folders.refresh(job)
    return job


def search(owner: User, words: str = "", sort: str = "-created") -> QuerySet[Job]:
    found = Job.objects.filter(owner=owner)
    for word in plain(words[:200]).split():
        found = found.filter(
            Q(name__icontains=word) | Q(task__icontains=word) | Q(state__iexact=word)
        )
    if sort.removeprefix("-") not in SORTS:
        sort = "-created"
    key = F(sort.removeprefix("-"))
    ordering = key.desc(nulls_last=True) if sort.startswith("-") else key.asc(nulls_last=True)
    return found.order_by(ordering, "-created", "id")


def submit(owner: User, order: Order, name: str = "") -> Job:
    task = order.exhibit.id
    with _admitting(owner):
        check_room(owner)
        number = Job.objects.filter(owner=owner, task=task).count() + 1
        default = f"{order.exhibit.title}{' study' * (order.seeds > 1)} {number}"
        name = checked_name(plain(name) or default)
        return Job.objects.create(
            owner=owner, name=name, task=task, seeds=order.seeds, given=order.given
        )


def stop(job: Job) -> None:
    """A run that is training is then scored and filmed."""
    Job.objects.filter(pk=job.pk, state__in=ACTIVE).update(must_stop=True)
    Job.objects.filter(pk=job.pk, state=State.QUEUED).update(state=State.STOPPED)
    dispatcher.changed.set()


def resume(job: Job, stops: Mapping[str, Any]) -> None:
    """Any stop given replaces all of the earlier ones. They are totals."""
    if job.is_active:
        raise Refusal({"": f"It is already {job.state}."})
    asked = {name: value for name, value in stops.items() if value is not None}
    stops = {name: (asked or job.given).get(name) for name in STOPS}
    stored = folders.open_job(job)
    if isinstance(stored, Run):
        order = orders.check_stored(stored.manifest, stops)
    else:
        order = orders.check(job.task, job.given | stops, job.seeds)
    stops = {name: order.given[name] for name in STOPS if name in order.given}
    if stored and _has_finished(stored, stops):
        raise Refusal(
            {
                next(iter(asked), "steps"): "It has already come that far. A limit is a total for "
                "the whole run, so give a higher one."
            }
        )
    kept = {name: value for name, value in job.given.items() if name not in STOPS}
    fresh = {"note": "", "must_stop": False, "spent": 0, "was_revived": False}
    with _admitting(job.owner):
        resting = Job.objects.filter(pk=job.pk).exclude(state__in=ACTIVE)
        resting.update(state=State.QUEUED, queued=timezone.now(), given=kept | stops, **fresh)


def rename(job: Job, name: str) -> None:
    Job.objects.filter(pk=job.pk).update(name=checked_name(name))


def delete(job: Job) -> None:
    """The dispatcher ends the process of one that is running, and removes what it wrote last."""
    Job.objects.filter(pk=job.pk).delete()
    shutil.rmtree(job.directory, ignore_errors=True)
    dispatcher.changed.set()


def check_room(owner: User, more_bytes: int = 0) -> None:
    if Job.objects.filter(owner=owner).count() >= MAX_STORED:
        raise Refusal({"": f"You have {MAX_STORED:,} runs, the most there can be. Delete some."})
    if shortage := folders.shortage(owner.pk, more_bytes):
        raise Refusal({"": shortage})


def checked_name(name: str) -> str:
    if not 1 <= len(name := plain(name)) <= LONGEST_NAME:
        raise Refusal({"name": f"A name has 1 to {LONGEST_NAME} characters."})
    return name


def plain(text: str) -> str:
    """On one line, and without the characters that a database or a header cannot hold."""
    printable = (" " if unicodedata.category(sign) in ("Cc", "Cs") else sign for sign in text)
    return " ".join("".join(printable).split())


def _has_finished(stored: Run | Study, stops: dict[str, Any]) -> bool:
    if isinstance(stored, Run):
        return leave_finished(stored, stops)
    return all(member.result and leave_finished(member.run, stops) for member in stored.members)


@contextmanager
def _admitting(owner: User) -> Iterator[None]:
    """The lock on the user's row keeps two requests from both taking the last place."""
    with transaction.atomic():
        User.objects.select_for_update().get(pk=owner.pk)
        if Job.objects.filter(owner=owner, state__in=ACTIVE).count() >= MAX_ACTIVE:
            raise Refusal(
                {"": f"You have {MAX_ACTIVE} runs in the queue already. Wait for one, or stop one."}
            )
        if shortage := folders.shortage(owner.pk):
            raise Refusal({"": shortage})
        yield
    dispatcher.changed.set()
