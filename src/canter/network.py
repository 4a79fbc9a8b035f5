"""The form of a policy: linear, or with one hidden layer. Its weights are one flat vector."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from canter.spaces import Spaces, Vector

MAX_WEIGHTS = 500_000  # a checkpoint holds every milestone


class Layer(NamedTuple):
    matrix: NDArray[Any]  # (outputs, inputs)
    bias: NDArray[Any] | None  # (outputs,)


@dataclass(frozen=True)
class Network:
    hidden: int = 0  # ReLU units
    bias: bool = False

    def shapes(self, spaces: Spaces) -> dict[str, tuple[int, ...]]:
        """The parts of the flat vector, in order, under their names in a policy file."""
        widths = [spaces.inputs, *([self.hidden] if self.hidden else []), spaces.outputs]
        shapes: dict[str, tuple[int, ...]] = {}
        for index in range(len(widths) - 1):
            shapes[f"weights_{index}"] = widths[index + 1], widths[index]
            if self.bias:
                shapes[f"bias_{index}"] = (widths[index + 1],)
        return shapes

    def size(self, spaces: Spaces) -> int:
        return sum(map(math.prod, self.shapes(spaces).values()))

    def parts(self, spaces: Spaces, weights: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Views into the flat vector."""
        parts, rest = {}, weights.reshape(self.size(spaces))
        for name, shape in self.shapes(spaces).items():
            size = math.prod(shape)
            parts[name], rest = rest[:size].reshape(shape), rest[size:]
        return parts

    def layers(self, spaces: Spaces, weights: NDArray[Any]) -> list[Layer]:
        parts = self.parts(spaces, weights)
        depth = 2 if self.hidden else 1
        return [Layer(parts[f"weights_{i}"], parts.get(f"bias_{i}")) for i in range(depth)]

    def initial(self, spaces: Spaces, random: "np.random.Generator") -> Vector:
        """Weights whose outputs are all zero. Hidden units start apart, or none would matter."""
        weights = np.zeros(self.size(spaces))
        if self.hidden:
            matrix = self.layers(spaces, weights)[0].matrix
            matrix[:] = random.normal(0, spaces.inputs**-0.5, matrix.shape)
        return weights


LINEAR = Network()


def forward(layers: list[Layer], values: Vector) -> Vector:
    """From normalised inputs to outputs."""
    for index, (matrix, bias) in enumerate(layers):
        values = matrix.dot(np.maximum(values, 0.0) if index else values)
        if bias is not None:
            values += bias
    return values
