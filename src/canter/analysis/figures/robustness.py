"""How a policy fares on a robot that is not quite the one that it was trained on."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from canter.analysis.figures import style
from canter.wording import figure


def robustness_heat_map(
    masses: Sequence[float], frictions: Sequence[float], scores: NDArray[np.float64]
) -> go.Figure:
    """`scores` has a row for each factor on the masses, and a column for each on friction."""
    axis = {"type": "category", "showgrid": False}
    chart = style.blank(
        "Friction, times the model's", "Mass, times the model's", xaxis=axis, yaxis=axis
    )
    chart.add_heatmap(
        x=[f"{factor:g}" for factor in frictions],
        y=[f"{factor:g}" for factor in masses],
        z=scores,
        # From zero, so that a policy that hardly minds does not look as if it did.
        zmin=min(float(scores.min()), 0.0),
        zmax=float(scores.max()),
        text=[list(map(figure, row)) for row in scores],
        texttemplate="%{text}",
        xgap=2,
        ygap=2,
        colorscale="Viridis",
        colorbar=style.COLOUR_BAR | {"title": {"text": "Mean return", "side": "right"}},
        hovertemplate="mass x %{y}, friction x %{x}: %{text}<extra></extra>",
    )
    return chart
