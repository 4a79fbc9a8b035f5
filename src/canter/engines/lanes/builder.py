"""From a task's name to a compiled kernel, by way of the cache."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import gymnasium
import mujoco
import numpy as np

from canter.engines.lanes.environment import Environment
from canter.errors import InputError, UnsupportedError
from canter.jit import cache
from canter.jit.kernel import Compiled, compile_program
from canter.jit.target import host
from canter.physics.support import supported_model
from canter.tasks.catalog import compiled_task, task_class
from canter.tasks.labels import labelled_spaces
from canter.tasks.stock import TaskSpec, make_env, simulator_of

PRECISIONS = ("float32", "float64")
_TRACED_SOURCES = ("jit/*.py", "physics/*.py", "tasks/**/*.py", "engines/lanes/*.py", "network.py")


class Builder:
    """Raises UnsupportedError if lanes cannot run the task exactly."""

    def __init__(self, spec: TaskSpec, precision: str, notify: Callable[[str], None]):
        if precision not in PRECISIONS:
            raise InputError(f"precision={precision!r} must be {' or '.join(PRECISIONS)}.")
        task_class(spec)  # refuse before making an environment that may be slow to start
        self.stock = make_env(spec, time_limit=False)
        simulator = simulator_of(self.stock)
        if simulator is None:
            raise UnsupportedError(f"{spec.id} is not registered as a MuJoCo environment.")
        self.simulator, self.task = simulator, compiled_task(spec, simulator)
        self.spaces = labelled_spaces(spec, self.stock)
        self.dtype, self.target = np.dtype(precision), host()
        self._spec, self._notify, self._has_notified = spec, notify, False

    def build(
        self,
        name: str,
        trace: Callable[[Environment], None],
        check: Callable[[Compiled], None],
    ) -> Compiled:
        """Only a kernel that has passed its check is cached."""
        key = self._key(name)
        if compiled := cache.load(key):
            return compiled
        model = supported_model(self.task.model)
        if not self._has_notified:
            self._notify(f"Compiling {self._spec.id} for this CPU; later runs will reuse it.")
            self._has_notified = True
        try:
            compiled = compile_program(
                lambda: trace(Environment(self.task, model, self.spaces.inputs)),
                self.target,
                self.dtype,
            )
        except (LookupError, ValueError) as error:
            raise UnsupportedError(f"The model does not fit {self._spec.id}: {error}") from error
        check(compiled)
        cache.store(key, compiled)
        return compiled

    def _key(self, name: str) -> str:
        model = np.empty(mujoco.mj_sizeModel(self.task.model), np.uint8)
        mujoco.mj_saveModel(self.task.model, None, model)
        versions = [library.__version__ for library in (gymnasium, mujoco, np)]
        digest = hashlib.sha256(repr((name, self.task, self.dtype, self.target, versions)).encode())
        digest.update(model.data)
        for pattern in _TRACED_SOURCES:
            for source in sorted(Path(__file__).parents[2].glob(pattern)):
                digest.update(source.read_bytes())
        return digest.hexdigest()
