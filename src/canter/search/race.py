"""Race several starts, since the gait that ARS settles on is a matter of luck.

The field is halved at ages that double, until one start is left. When that one stalls, a new
race begins with a field twice as large. Counters alone decide, so no stop can change a race.
"""

from collections.abc import Callable
from dataclasses import replace

from canter.search.ars import Algorithm
from canter.search.state import Form, Search, Start

MEMORY = 8  # recent form looks back over about one part in this many of a start's life
REAL_GAIN = 0.02  # as a share of all that the start has gained
YOUNGEST_STALL = 100  # iterations


def begin(algorithm: Algorithm, newcomer: Callable[[int], Start]) -> Search:
    return Search(tuple(map(newcomer, range(algorithm.starts))), algorithm.starts)


def line_up(algorithm: Algorithm, newcomer: Callable[[int], Start], search: Search) -> Search:
    """The search, with the starts that are to play the next iteration."""
    if len(search.starts) > 1:
        heats, rest = divmod(search.age, algorithm.heat)
        if rest or heats.bit_count() != 1:
            return search
        ahead = search.ranking[: len(search.starts) // 2]
        return replace(search, starts=tuple(start for start in search.starts if start in ahead))
    if algorithm.starts == 1 or not has_stalled(algorithm, search):
        return search
    race = search.race + 1
    begun = search.begun + min(algorithm.starts << race, algorithm.most_starts)
    field = tuple(map(newcomer, range(search.begun, begun)))
    return replace(search, starts=field, begun=begun, race=race, age=0)


def has_stalled(algorithm: Algorithm, search: Search) -> bool:
    """Whether the last start left has made no real gain in the second half of its life."""
    form = search.leader.form
    if len(search.starts) > 1 or form is None:
        return False
    return search.age >= max(2 * form.record_age, algorithm.warmup, YOUNGEST_STALL)


def updated_form(form: Form | None, age: int, mean_return: float) -> Form:
    """After the iteration that brings the start to this age."""
    if form is None:
        return Form(mean_return, mean_return, mean_return, age)
    recent = form.recent + (mean_return - form.recent) * MEMORY / (age + MEMORY)
    if recent - form.record > REAL_GAIN * (form.record - form.first):
        return Form(form.first, recent, recent, age)
    return form._replace(recent=recent)
