"""What a notebook shows for a run or a study."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from IPython.display import HTML, Video, display

from canter.analysis import contents, figures, pages
from canter.runs import Run

if TYPE_CHECKING:
    from canter.analysis.study import Group

VIDEO_ATTRIBUTES = 'controls autoplay loop muted style="max-width: 100%"'


def show_run(run: Run) -> None:
    display(HTML(pages.fragment("run_facts.html", run=run)))
    display(figures.learning_curve(run))
    if run.videos:  # the reel, or else the only clip
        display(Video(run.videos[-1], embed=True, html_attributes=VIDEO_ATTRIBUTES))


def show_groups(groups: Sequence["Group"]) -> None:
    display(HTML(pages.fragment("summary.html", groups=groups)))
    for alike in contents.by_task(groups).values():
        display(figures.seed_curves(alike))
