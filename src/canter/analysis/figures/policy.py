"""What a policy has learnt: how much each input drives each output."""

from collections.abc import Iterable

import numpy as np
import plotly.graph_objects as go

from canter.analysis import naming
from canter.analysis.figures import style
from canter.policy import Policy

MOST_SHOWN = 48  # inputs at once; a slider below reaches the rest
ROW_HEIGHT, TALLEST = 22, 900


def weights_heat_map(source: style.RunLike | Policy, layer: int = 0) -> go.Figure:
    """A layer of a policy, or of a run's best. Inputs that it ignores are left out."""
    if not isinstance(source, Policy):
        if not (state := style.opened(source).checkpoint):
            return style.empty("No policy has been saved yet.")
        source = state.best.policy
    units = [f"unit {index}" for index in range(source.network.hidden)]
    names = [source.spaces.input_names, *([units] if units else []), source.spaces.output_names]
    layer = range(len(source.layers))[layer]
    (matrix, bias), inputs, outputs = source.layers[layer], names[layer], names[layer + 1]
    if layer == 0:
        heeded = np.flatnonzero(source.scale).tolist()
        matrix, inputs = matrix[:, heeded], [inputs[index] for index in heeded]
    if bias is not None:
        matrix, inputs = np.column_stack([matrix, bias]), [*inputs, "(bias)"]

    x_axis = {"type": "category", "tickangle": -50, "showgrid": False}
    if is_wide := len(inputs) > MOST_SHOWN:
        x_axis |= {"range": [-0.5, MOST_SHOWN - 0.5], "rangeslider": {"thickness": 0.06}}
    chart = style.blank(
        "",
        "",
        height=min(190 + 40 * is_wide + ROW_HEIGHT * len(outputs), TALLEST),
        xaxis=x_axis,
        yaxis={"type": "category", "autorange": "reversed", "showgrid": False},
    )
    reach = float(np.abs(matrix).max(initial=0)) or 1.0
    chart.add_heatmap(
        x=_distinct(inputs),
        y=_distinct(outputs),
        z=matrix.astype(np.float32),
        zmin=-reach,
        zmax=reach,
        xgap=1,
        ygap=1,
        colorscale=style.SIGNED,
        colorbar=style.COLOUR_BAR,
        hovertemplate="%{x} to %{y}: %{z:.3~g}<extra></extra>",
    )
    return chart


def _distinct(names: Iterable[str]) -> list[str]:
    """Plotly would merge the columns of one name."""
    return list(map(style.plain, naming.distinct(names)))
