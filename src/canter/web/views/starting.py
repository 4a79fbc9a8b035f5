"""The ways in which a job comes to be, or goes on: new, cloned, imported and resumed."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from canter.settings.model import STOPS
from canter.tasks import gallery
from canter.web import estimate, imports, jobs, orders
from canter.web.forms import TUNED, OrderForm, StopsForm
from canter.web.models import LONGEST_NAME, State
from canter.web.orders import Refusal
from canter.web.views import SignedIn
from canter.wording import abbreviate, spell


def new(request: SignedIn) -> HttpResponse:
    if request.method != "POST":
        exhibit = orders.find(request.GET.get("task") or next(iter(gallery.exhibits())))
        return _form_page(request, OrderForm.starting_from(exhibit, {}))
    form = OrderForm(orders.find(request.POST.get("task", "")), request.POST)
    if form.order:
        try:
            return redirect(jobs.submit(request.user, form.order, form.cleaned_data["name"]))
        except Refusal as refusal:
            form.refuse(refusal)
    return _form_page(request, form, status=422)


@require_POST
def preview(request: SignedIn) -> HttpResponse:
    """As the user types. A new variant brings its own tuning."""
    exhibit = orders.find(request.POST.get("task", ""))
    if request.htmx.trigger_name == "variant":
        kept = {k: v for k, v in request.POST.items() if k not in (*TUNED, "env_args")}
        return _form_page(request, OrderForm.starting_from(exhibit, kept))
    return render(request, "new_preview.html", _context(OrderForm(exhibit, request.POST)))


def clone(request: SignedIn, id: str) -> HttpResponse:
    job = jobs.owned(request.user, id)
    values = job.given | {"seeds": job.seeds, "name": f"{job.name} again"[:LONGEST_NAME]}
    return _form_page(request, OrderForm.starting_from(orders.find(job.task), values))


def resume(request: SignedIn, id: str) -> HttpResponse:
    job = jobs.owned(request.user, id)
    initial = {stop: spell(job.given[stop]) for stop in STOPS if stop in job.given}
    if job.state == State.FINISHED:
        initial = {"steps": abbreviate(2 * job.steps / job.seeds)}
    form = StopsForm(request.POST if request.method == "POST" else None, initial)
    if form.is_valid():
        try:
            jobs.resume(job, form.filled())
            return redirect(job)
        except Refusal as refusal:
            form.refuse(refusal)
    status = 422 if form.errors else 200
    return render(request, "resume.html", {"job": job, "form": form}, status=status)


def upload(request: SignedIn) -> HttpResponse:
    problem = ""
    if request.method == "POST":
        try:
            name = request.POST.get("name", "")
            return redirect(
                imports.from_uploads(request.user, request.FILES.getlist("files"), name)
            )
        except Refusal as refusal:
            problem = str(refusal)
    return render(request, "import.html", {"problem": problem}, status=422 if problem else 200)


def _form_page(request: SignedIn, form: OrderForm, status: int = 200) -> HttpResponse:
    return render(request, "new.html", _context(form), status=status)


def _context(form: OrderForm) -> dict[str, Any]:
    order = form.order
    return {
        "form": form,
        "order": order,
        "exhibit": form.exhibit,
        "exhibits": gallery.exhibits().values(),
        "seconds": order and estimate.seconds(order),
        "command": order and orders.command(order.exhibit.id, order.given, order.seeds),
    }
