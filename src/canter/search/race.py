"""Race several starts, since the gait that ARS settles on is a matter of luck.

The field is halved at ages that double, until one start is left: the champion. At ages that
quadruple, it sits out while a larger field races, and whichever showed more promise at the
qualifying age goes on. A champion that stalls retires. Counters alone decide all of this, so no
stop can change it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from canter.search.ars import Algorithm, kept
from canter.search.state import Form, Search, Start

MEMORY = 8  # recent form looks back over about one part in this many of a start's life
REAL_GAIN = 0.02  # as a share of all that the start has gained
YOUNGEST_QUALIFIER = 100  # iterations
CHALLENGE_RATIO = 4  # at 2, the large later fields would take three quarters of a long run


def qualifying_age(algorithm: Algorithm) -> int:
    """By now a start has warmed up, and the first race is over."""
    return max(algorithm.warmup, algorithm.heat * (algorithm.starts // 2), YOUNGEST_QUALIFIER)


def begin(algorithm: Algorithm, newcomer: Callable[[int], Start]) -> Search:
    return Search(tuple(map(newcomer, range(algorithm.starts))), algorithm.starts)


def line_up(algorithm: Algorithm, newcomer: Callable[[int], Start], search: Search) -> Search:
    """The search, with the starts that are to play the next iteration."""
    age, qualifying = search.age, qualifying_age(algorithm)
    if age == qualifying:
        rivals = [search.leader, *([search.benched] if search.benched else [])]
        champion = max(rivals, key=lambda start: start.form.qualified if start.form else 0)
        return replace(search, starts=(champion,), benched=None)
    if len(search.starts) > 1 and _is_in_series(age, algorithm.heat, 2):
        ahead = search.ranking[: len(search.starts) // 2]
        return replace(search, starts=tuple(start for start in search.starts if start in ahead))

    if not _calls_new_race(algorithm, search):
        return search
    race = search.race + 1
    begun = search.begun + min(algorithm.starts << race, algorithm.most_starts)
    field = tuple(map(newcomer, range(search.begun, begun)))
    benched = None if has_stalled(algorithm, search) else search.leader
    return replace(search, starts=field, benched=benched, begun=begun, race=race)


def leader_may_leave(algorithm: Algorithm, search: Search) -> bool:
    """Whether the next line-up may be without the leader."""
    faces_champion = search.benched is not None and search.age == qualifying_age(algorithm)
    return faces_champion or _calls_new_race(algorithm, search)


def has_stalled(algorithm: Algorithm, search: Search) -> bool:
    """Whether the champion has made no real gain in the second half of its life."""
    if search.age <= qualifying_age(algorithm):
        return False
    form = search.leader.form
    return form is not None and search.age >= 2 * form.record_age


def updated_form(algorithm: Algorithm, start: Start, returns: NDArray[np.float64]) -> Form:
    """After the start's next iteration, which gave these (2, N) search returns."""
    age, top, form = start.age + 1, algorithm.top_at(start.age), start.form
    mean = float(returns.sum()) / returns.size
    promise = float(returns.max(axis=0)[kept(returns, top)].sum()) / top
    if form is None:
        return Form(promise, promise, mean, mean, mean, age)
    share = MEMORY / (age + MEMORY)
    promise = form.promise + (promise - form.promise) * share
    qualified = promise if age <= qualifying_age(algorithm) else form.qualified
    recent = form.recent + (mean - form.recent) * share
    if recent - form.record > REAL_GAIN * (form.record - form.first):
        return Form(promise, qualified, form.first, recent, recent, age)
    return Form(promise, qualified, form.first, recent, form.record, form.record_age)


def _calls_new_race(algorithm: Algorithm, search: Search) -> bool:
    is_challenged = _is_in_series(search.age, 2 * qualifying_age(algorithm), CHALLENGE_RATIO)
    return algorithm.starts > 1 and (is_challenged or has_stalled(algorithm, search))


def _is_in_series(age: int, first: int, ratio: int) -> bool:
    """Whether the age is `first`, or `ratio` times that, or `ratio` times that again, and so on."""
    while first < age:
        first *= ratio
    return first == age
