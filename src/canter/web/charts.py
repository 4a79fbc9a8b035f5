"""Figures as JSON, built once for each state of a folder however many viewers ask."""

import threading
from collections.abc import Callable, Hashable
from functools import cache

from cachetools import LRUCache, cached
from django.http import Http404, HttpResponse

from canter.analysis.contents import Contents
from canter.analysis.figures import style

MOST_BYTES = 32 * 2**20


def respond(name: str, state: Hashable, contents: Callable[[], Contents]) -> HttpResponse:
    """`state` changes whenever the contents do."""
    return HttpResponse(_built(name, state, contents), content_type="application/json")


def awaited() -> HttpResponse:
    """In the place of any figure of a job that has not begun."""
    return HttpResponse(_awaited(), content_type="application/json")


def warm_up() -> None:
    """Plotly loads each kind of trace on first use."""
    chart = style.empty("").add_scatter(line={}, marker={}).add_bar().add_heatmap(colorbar={})
    style.mark_levels(chart, [])
    chart.to_json()


# With a condition, those who ask for a figure that is being built wait for it, and nobody else.
@cached(
    LRUCache(MOST_BYTES, len), lambda name, state, _: (name, state), condition=threading.Condition()
)
def _built(name: str, state: Hashable, contents: Callable[[], Contents]) -> bytes:
    if not (build := contents().charts.get(name)):
        raise Http404
    return bytes(build().to_json().encode(errors="replace"))


@cache
def _awaited() -> str:
    return str(style.empty("Nothing has been saved yet.").to_json())
