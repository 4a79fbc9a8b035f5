"""Sensor noise that a kernel can draw for itself, with nothing but floating-point arithmetic.

This is the generator of Wichmann and Hill (1982). Its products stay below 2^24, so float32 lanes
and float64 MuJoCo draw the same numbers from the same state. Each input has a generator of its own.
"""

import numpy as np
from numpy.typing import NDArray

from canter.jit import ops
from canter.jit.memory import Vector

_STAGES = ((171.0, 30269.0), (172.0, 30307.0), (170.0, 30323.0))  # multiplier and modulus
STATE_SIZE = len(_STAGES)


def seeded(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """(episodes, 3 n) states, from as many numbers in [0, 1)."""
    moduli = np.repeat([modulus for _, modulus in _STAGES], shares.shape[1] // STATE_SIZE)
    return np.asarray(1 + np.floor(shares * (moduli - 1)))


def advanced(state: Vector) -> Vector:
    """Residues are kept around zero. Rounding may pick another, which gives the same draws."""
    products = [(part * multiplier, modulus) for part, (multiplier, modulus) in _parts(state)]
    return np.concatenate([x - modulus * ops.rint(x / modulus) for x, modulus in products])


def drawn(state: Vector) -> Vector:
    """n numbers from -1 to 1."""
    total = sum(part / modulus for part, (_, modulus) in _parts(state))
    return np.asarray(2.0 * (total - ops.rint(total)))


def _parts(state: Vector) -> list[tuple[Vector, tuple[float, float]]]:
    n = len(state) // STATE_SIZE
    return [(state[index * n : (index + 1) * n], stage) for index, stage in enumerate(_STAGES)]
