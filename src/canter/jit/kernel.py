"""Trace a program, compile it, and call it on NumPy arrays."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from canter.jit.emit import ALIGNMENT, ENTRY_POINT, emit
from canter.jit.graph import tracing
from canter.jit.target import Target

# ctypes releases the interpreter lock for the length of a call, so threads run side by side.
_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * 2)


@dataclass(frozen=True)
class Compiled:
    code: bytes  # an object file
    width: int  # lanes in a group
    workspace_bytes: int  # for each group


def compile_program(program: Callable[[], None], target: Target, dtype: np.dtype[Any]) -> Compiled:
    width = target.vector_bits // (8 * dtype.itemsize)
    with tracing(width, dtype) as trace:
        program()
    ir, workspace_bytes = emit(trace)
    return Compiled(target.compile(ir), width, workspace_bytes)


class Kernel:
    """Loaded code, with a workspace for each of `groups` groups of lanes."""

    def __init__(self, compiled: Compiled, target: Target, groups: int):
        address, self._code = target.load(compiled.code, ENTRY_POINT)
        self._function = _SIGNATURE(address)
        self._memory = np.zeros(groups * compiled.workspace_bytes + ALIGNMENT, np.uint8)
        self._workspace = -(-self._memory.ctypes.data // ALIGNMENT) * ALIGNMENT
        self.width = compiled.width
        self.groups = groups

    def bind(self, arrays: Sequence[NDArray[Any]]) -> Callable[[int, int], None]:
        """A function that runs the groups in [first, last), with arrays[i] as Argument(i)."""
        if not all(array.flags.c_contiguous for array in arrays):
            raise ValueError("A kernel's arrays must be C-contiguous.")
        pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))

        def run(first: int, last: int, _keep_alive: object = arrays) -> None:
            self._function(self._workspace, pointers, first, last)

        return run
