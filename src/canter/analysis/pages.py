"""Reports as single HTML files, which hold their own scripts, figures and videos."""

import base64
import gzip
import itertools
import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from canter import wording
from canter.analysis import figures, history, recipe, tables
from canter.analysis.figures.style import colour, short_names
from canter.analysis.study import Group
from canter.runs import Run, layout

MOST_VIDEO_BYTES = 48 * 2**20  # in one report; further clips are linked
MOST_GRID_MAPS = 6  # for one task


def run_page(run: Run, folder: Path) -> str:
    """Links start from `folder`, where the page is to be."""
    clips = run.clips
    depth = len(run.checkpoint.last.layers) if run.checkpoint else 1
    return fragment(
        "run.html",
        run=run,
        curves=_curves([run]),
        clips=dict(zip(clips, _sources(list(clips.values()), folder), strict=True)),
        layers=[figures.weights_heat_map(run, layer) for layer in range(depth)],
    )


def comparison_page(runs: Sequence[Run], folder: Path) -> str:
    names = short_names([run.path for run in runs])
    filmed = {name: run for name, run in zip(names, runs, strict=True) if run.clips}
    sources = _sources([run.clips[max(run.clips)] for run in filmed.values()], folder)
    return fragment(
        "comparison.html",
        runs=runs,
        names=names,
        curves=_curves(runs),
        differences=recipe.differences([run.settings for run in runs]),
        clips=dict(zip(filmed, sources, strict=True)),
    )


def study_page(title: str, groups: Sequence[Group], folder: Path) -> str:
    def link(member: Path) -> str | None:
        return _link(member / layout.REPORT, folder) if (member / layout.REPORT).exists() else None

    return fragment(
        "study.html",
        title=title,
        groups=groups,
        states=[member.state for group in groups for member in group.members],
        tasks=by_task(groups),
        grid_pairs=_grid_pairs,
        link=link,
    )


def fragment(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def by_task(groups: Sequence[Group]) -> dict[str, list[Group]]:
    tasks: dict[str, list[Group]] = {}
    for group in groups:
        tasks.setdefault(group.task, []).append(group)
    return tasks


def _curves(runs: Sequence[Run]) -> dict[str, Any]:
    axes: list[history.Axis] = ["steps", "iterations", "time"]
    return {axis: figures.learning_curve(*runs, against=axis) for axis in axes}


def _grid_pairs(groups: Sequence[Group]) -> list[tuple[str, str]]:
    if len({group.source for group in groups}) > 1:
        return []
    return list(itertools.islice(itertools.combinations(groups[0].cell, 2), MOST_GRID_MAPS))


def _sources(videos: Sequence[Path], folder: Path) -> list[str]:
    totals = itertools.accumulate(video.stat().st_size for video in videos)
    return [
        f"data:video/mp4;base64,{base64.b64encode(video.read_bytes()).decode()}"
        if total <= MOST_VIDEO_BYTES
        else _link(video, folder)
        for video, total in zip(videos, totals, strict=True)
    ]


def _link(target: Path, folder: Path) -> str:
    if target.anchor != folder.anchor:  # another drive
        return target.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))


@cache
def _packed_plotly() -> str:
    """Half the size of the script as it is. The browser unpacks it."""
    script = files("plotly").joinpath("package_data", "plotly.min.js").read_bytes()
    return base64.b64encode(gzip.compress(script, compresslevel=3, mtime=0)).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "abbreviate": wording.abbreviate,
        "counted": wording.counted,
        "figure": wording.figure,
    }
    environment.globals |= {
        "colour": colour,
        "figures": figures,
        "goals": history.goals,
        "packed_plotly": _packed_plotly,
        "recipe": recipe,
        "tables": tables,
    }
    return environment
