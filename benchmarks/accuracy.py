"""How far one compiled step is from Gymnasium's, on the states of trained policies.

uv run benchmarks/accuracy.py
"""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from parity import compare_steps
from trained import ROBOTS, trained_policy

STEPS = 4096


def row(label: str, robot: str, exact_solver: bool = True) -> str:
    cells = [label]
    for precision in ("float64", "float32"):
        errors = compare_steps(f"{robot}-v5", trained_policy(robot), precision, exact_solver, STEPS)
        cells.append(f"{np.median(errors['state']):.0e} / {errors['state'].max():.0e}")
        tails = (np.quantile(errors[name], 0.99) for name in ("observation", "reward"))
        cells.append(" / ".join(f"{tail:.0e}" for tail in tails))
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print(
        "| Task | float64 state, median / worst | observation / reward "
        "| float32 state, median / worst | observation / reward |\n|---|--:|--:|--:|--:|"
    )
    for robot in ROBOTS:
        print(row(robot, robot))
    print(row("Humanoid, stock solver", "Humanoid", exact_solver=False))
