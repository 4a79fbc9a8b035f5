"""The JSON API. It takes tokens and never cookies, so no other site can call it for a user."""

from typing import Any, Literal

from django.contrib.auth.decorators import login_not_required
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from ninja import File, Form, NinjaAPI, Status, Swagger, UploadedFile
from ninja.errors import Throttled, ValidationError
from ninja.pagination import paginate
from ninja.security import HttpBearer

from canter.analysis import Study, recipe, tables
from canter.errors import InputError
from canter.runs import Run
from canter.tasks import gallery
from canter.web import downloads, folders, imports, jobs, orders, schemas, throttling, toolkit
from canter.web.models import Job, State, Token, User
from canter.web.orders import Refusal
from canter.web.queue import status
from canter.web.schemas import Problem, RunDetail
from canter.web.subjects import Subject


class Caller(HttpRequest):
    """For type annotations."""

    auth: User


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        found = Token.bearing(token)
        if found and not throttling.API_CALLS.allows(found.owner_id):
            raise Throttled(throttling.API_CALLS.seconds)
        return found.owner if found else None


api = NinjaAPI(
    title="Canter",
    version=toolkit.version("canter") or "",
    description="Send a token from your account page as `Authorization: Bearer TOKEN`.",
    auth=TokenAuth(),
    docs=Swagger(settings={"validatorUrl": None}),  # which is on another site
)
_REFUSALS = {frozenset({401, 404, 409, 422, 429}): Problem}


def _gives(schema: Any, code: int = 200) -> dict[Any, Any]:
    return {code: schema, **_REFUSALS}


@api.get("/environments", response=_gives(list[schemas.Environment]))
def list_environments(request: Caller) -> list[dict[str, Any]]:
    return [
        vars(each)
        | {
            "inputs": each.spaces.input_names,
            "outputs": each.spaces.output_names,
            "threshold": each.preset and each.preset.goal,
            "reward_weights": each.reward_weights,
            "missing_extra": each.extra.name
            if each.extra and not toolkit.has(each.extra)
            else None,
        }
        for each in gallery.exhibits().values()
    ]


@api.get("/runs", response=_gives(list[schemas.RunSummary]))
@paginate
def list_runs(request: Caller, q: str = "", sort: str = "-created") -> QuerySet[Job]:
    """`q` searches names, tasks and states. `sort` is a field, with a minus for descending."""
    return jobs.search(request.auth, q, sort)


@api.post("/runs", response=_gives(RunDetail, 201))
def start_run(request: Caller, body: schemas.NewRun) -> Any:  # type: ignore[valid-type]
    """Settings that are left out come from the task's preset."""
    values: dict[str, Any] = dict(body)
    task, name, seeds = (values.pop(key) for key in ("task", "name", "seeds"))
    job = jobs.submit(request.auth, orders.check(task, values, seeds), name)
    return Status(201, _detail(Subject(job)))


@api.post("/imports", response=_gives(RunDetail, 201))
def import_run(request: Caller, files: File[list[UploadedFile]], name: Form[str] = "") -> Any:
    """A zip of a run folder, or all of its files."""
    return Status(201, _detail(Subject(imports.from_uploads(request.auth, files, name))))


@api.get("/runs/{id}", response=_gives(RunDetail))
def get_run(request: Caller, id: str, seed: int | None = None) -> dict[str, Any]:
    """Here and below, `seed` picks one run of a study."""
    return _detail(Subject.of(request.auth, id, seed))


@api.patch("/runs/{id}", response=_gives(RunDetail))
def rename_run(request: Caller, id: str, body: schemas.Renaming) -> dict[str, Any]:
    jobs.rename(jobs.owned(request.auth, id), body.name)
    return get_run(request, id)


@api.delete("/runs/{id}", response=_gives(None, 204))
def delete_run(request: Caller, id: str) -> Any:
    jobs.delete(jobs.owned(request.auth, id))
    return Status(204, None)


@api.post("/runs/{id}/stop", response=_gives(RunDetail))
def stop_run(request: Caller, id: str) -> dict[str, Any]:
    """It stays `running` while it is scored and filmed."""
    jobs.stop(jobs.owned(request.auth, id))
    return get_run(request, id)


@api.post("/runs/{id}/resume", response=_gives(RunDetail))
def resume_run(request: Caller, id: str, body: schemas.Stops = None) -> dict[str, Any]:  # type: ignore[valid-type]
    """Any stop given replaces all of the earlier ones. They are totals for the run."""
    jobs.resume(jobs.owned(request.auth, id), dict(body or {}))
    return get_run(request, id)


@api.get("/runs/{id}/charts/{name}", response=_gives(dict[Literal["data", "layout"], Any]))
def get_chart(request: Caller, id: str, name: str, seed: int | None = None) -> HttpResponse:
    """For `plotly.io.from_json`."""
    return Subject.of(request.auth, id, seed).chart(name)


@api.get("/runs/{id}/files/{name}", response=_gives(None))
def get_file(request: Caller, id: str, name: str, seed: int | None = None) -> HttpResponseBase:
    return downloads.attachment(Subject.of(request.auth, id, seed), name)


@api.get("/runs/{id}/videos/{name}", response=_gives(None))
def get_video(request: Caller, id: str, name: str, seed: int | None = None) -> HttpResponseBase:
    return downloads.video(request, Subject.of(request.auth, id, seed), name)


@api.exception_handler(InputError)
def _refused(request: HttpRequest, error: Exception) -> HttpResponse:
    """422 if a field is at fault, and 409 if it is the state of things."""
    problems = {k: v for k, v in error.problems.items() if k} if isinstance(error, Refusal) else {}
    body = {"detail": folders.scrub(str(error)), "problems": problems}
    return api.create_response(request, body, status=422 if problems else 409)


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: Any) -> HttpResponse:
    named = ((str(each["loc"][-1]), each["msg"]) for each in error.errors)
    return _refused(request, Refusal({name: f"{name}: {reason}." for name, reason in named}))


def _detail(subject: Subject) -> dict[str, Any]:
    job, stored = subject.job, subject.stored
    detail = vars(job) | {"command": orders.command(job.task, job.given, job.seeds)}
    if job.state == State.RUNNING:
        detail["progress"] = status.read(job.directory)
    if stored:
        detail["charts"] = list(subject.contents().charts)
        detail["files"] = list(downloads.offered(subject))
    if isinstance(stored, Study):
        detail["members"] = tables.members(stored.groups)
    if isinstance(stored, Run):
        detail |= {"result": stored.result, "diagnoses": stored.diagnoses}
        detail |= {
            "command": recipe.command(stored),
            "videos": [path.name for path in stored.videos],
        }
    return detail


def urls() -> tuple[list[Any], str, str]:
    """Each operation asks for its token, and not for a session."""
    patterns: list[Any]
    patterns, application, namespace = api.urls
    for pattern in patterns:
        login_not_required(pattern.callback)
    return patterns, application, namespace
