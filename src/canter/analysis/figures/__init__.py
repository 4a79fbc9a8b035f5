"""Every figure, defined once for notebooks, reports and pages. Each gives a Plotly figure."""

from canter.analysis.figures.curve import learning_curve
from canter.analysis.figures.policy import weights_heat_map
from canter.analysis.figures.returns import direction_scatter, returns_heat_map, returns_histogram
from canter.analysis.figures.robustness import robustness_heat_map
from canter.analysis.figures.seeds import grid_heat_map, seed_curves, seed_histogram, success_curves

__all__ = [
    "direction_scatter",
    "grid_heat_map",
    "learning_curve",
    "returns_heat_map",
    "returns_histogram",
    "robustness_heat_map",
    "seed_curves",
    "seed_histogram",
    "success_curves",
    "weights_heat_map",
]
