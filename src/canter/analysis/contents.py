"""What a page shows of a run, a study or a comparison, be it a report or a page of the web app."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from canter.analysis import figures, history, naming, recipe
from canter.analysis.study import Group, Study
from canter.runs import Run

MOST_GRID_MAPS = 6  # for one task
AXES: list[history.Axis] = ["steps", "iterations", "time"]

Charts = dict[str, Callable[[], go.Figure]]


@dataclass(frozen=True)
class Contents:
    """Templates name a chart. A report holds them all, and the web app sends each when asked."""

    kind: str
    title: str
    charts: Charts
    clips: dict[Any, Path]
    facts: dict[str, Any]  # the rest of the template's context


def of_run(run: Run) -> Contents:
    layers = {
        f"weights-{layer}": partial(figures.weights_heat_map, run, layer)
        for layer in range(2 if run.settings.hidden else 1)
    }
    charts: Charts = {
        **_curves([run]),
        "returns": partial(figures.returns_heat_map, run),
        "histogram": partial(figures.returns_histogram, run),
        "directions": partial(figures.direction_scatter, run),
        **layers,
    }
    (title,) = naming.of_runs([run])
    return Contents("run", title, charts, run.clips, {"run": run, "layers": list(layers)})


def of_comparison(runs: Sequence[Run]) -> Contents:
    names = naming.of_runs(runs)
    charts: Charts = {**_curves(runs), "histogram": partial(figures.returns_histogram, *runs)}
    filmed = ((name, run.clips) for name, run in zip(names, runs, strict=True))
    clips = {name: clips[max(clips)] for name, clips in filmed if clips}
    differences = recipe.differences([run.settings for run in runs])
    facts = {"runs": runs, "names": names, "differences": differences}
    return Contents("comparison", f"{len(runs)} runs compared", charts, clips, facts)


def of_study(title: str, groups: Sequence[Group]) -> Contents:
    tasks, charts = by_task(groups), Charts()
    for number, alike in enumerate(tasks.values()):
        charts[f"curves-{number}"] = partial(figures.seed_curves, alike)
        charts[f"scores-{number}"] = partial(figures.seed_histogram, alike)
        charts[f"success-{number}"] = partial(figures.success_curves, alike)
        for pair, axes in enumerate(_grid_pairs(alike)):
            charts[f"grid-{number}-{pair}"] = partial(figures.grid_heat_map, alike, *axes)
    states = [member.state for group in groups for member in group.members]
    facts = {"groups": groups, "tasks": tasks, "states": states, "grid_pairs": _grid_pairs}
    return Contents("study", title, charts, {}, facts)


def groups_of(sources: Sequence[Run | Study], names: Sequence[str]) -> list[Group]:
    """To set studies, or studies and runs, side by side."""
    groups = []
    for name, source in zip(names, sources, strict=True):
        if isinstance(source, Run):
            groups.append(Group.of_run(source, name))
        else:
            groups += [replace(g, source=name) if sources[1:] else g for g in source.groups]
    return groups


def by_task(groups: Sequence[Group]) -> dict[str, list[Group]]:
    tasks: dict[str, list[Group]] = {}
    for group in groups:
        tasks.setdefault(group.task, []).append(group)
    return tasks


def _curves(runs: Sequence[Run]) -> Charts:
    return {f"curve-{axis}": partial(figures.learning_curve, *runs, against=axis) for axis in AXES}


def _grid_pairs(groups: Sequence[Group]) -> list[tuple[str, str]]:
    if len({group.source for group in groups}) > 1:
        return []
    return list(itertools.islice(itertools.combinations(groups[0].cell, 2), MOST_GRID_MAPS))
