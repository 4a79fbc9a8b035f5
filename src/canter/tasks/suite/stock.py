"""shimmy's environments for DeepMind Control, made quiet, repeatable and free of OpenGL."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

# shimmy registers the environments, but says nothing if it finds no dm_control.
MODULES = ("dm_control", "shimmy")


@contextmanager
def importing() -> Iterator[None]:
    """Keep the import of dm_control from looking for OpenGL and from taking over the logs."""
    import mujoco  # first, so that its own renderer still follows the user's MUJOCO_GL

    backend, on_warning = os.environ.get("MUJOCO_GL"), mujoco.get_mju_user_warning()
    os.environ["MUJOCO_GL"] = "off"
    # dm_control gives the root logger a console if it has no handler.
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
        mujoco.set_mju_user_warning(on_warning)
        if backend is None:
            del os.environ["MUJOCO_GL"]
        else:
            os.environ["MUJOCO_GL"] = backend


def arguments(given: dict[str, Any], time_limit: bool) -> dict[str, Any]:
    """The user's arguments for a suite task, on top of ours."""
    # The lqr tasks draw their model when they are made, and every worker needs the same one.
    ours = {"random": 0} | ({} if time_limit else {"time_limit": math.inf})
    return given | {"task_kwargs": ours | dict(given.get("task_kwargs") or {})}


class Headless(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Needs no OpenGL, and gives NaN where dm_control would raise for unstable physics."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        from dm_control.rl.control import PhysicsError  # type: ignore[import-untyped]

        super().__init__(env)
        self._unstable = PhysicsError
        # quadruped-escape's reset would open a GL context, only to send it the new terrain.
        self.physics._make_rendering_contexts = lambda: None

    @property
    def physics(self) -> Any:
        return self.env.get_wrapper_attr("physics")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        try:
            return self.env.reset(seed=seed, options=options)
        except self._unstable:
            return self._nothing(), {}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        try:
            return self.env.step(action)
        except self._unstable:
            return self._nothing(), math.nan, True, False, {}

    def _nothing(self) -> dict[str, Any]:
        parts: Any = self.observation_space
        return {key: np.full(part.shape, np.nan) for key, part in parts.items()}
