"""A model with every file that it needs, held in memory."""

import re
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from canter.errors import InputError
from canter.tasks.stock import quietly
from canter.tasks.taskfile import markup

MAIN = "robot.xml"
MOST_BODIES, MOST_JOINTS, MOST_GEOMS = 256, 128, 2048
MOST_MEMORY = 1 << 29  # bytes, for the compiled model and for a simulation's arena alike

_FINITE = """body_pos body_quat body_ipos body_mass body_inertia jnt_pos jnt_axis jnt_range
    dof_armature dof_damping geom_pos geom_quat geom_size site_pos actuator_gear actuator_gainprm
    actuator_biasprm actuator_ctrlrange key_qpos"""


@dataclass(frozen=True)
class ModelFiles:
    """One XML document with no includes, whose assets have plain names and lie beside it."""

    name: str  # of the file that it came from
    xml: str = field(repr=False)
    assets: dict[str, bytes] = field(repr=False)
    is_urdf: bool = False
    relocated: tuple[str, ...] = ()  # package:// addresses that were found
    dropped: tuple[str, ...] = ()  # meshes that were only to be looked at, and cannot be had
    origins: tuple[str, ...] = field(default=(), repr=False)  # of the document's elements

    @property
    def contents(self) -> dict[str, bytes]:
        return {MAIN: self.xml.encode(), **self.assets}

    def spec(self) -> Any:
        """A new MjSpec."""
        try:
            with quietly(), self._disk() as disk:
                spec = mujoco.MjSpec.from_string(self.xml, vfs=disk)
        except ValueError as error:
            raise self._refusal(error) from None
        self._check_counts(len(spec.bodies) - 1, len(spec.joints), len(spec.geoms))
        return spec

    def compile(self, spec: Any = None) -> Any:
        """The MjModel of these files, or of an MjSpec that was made from them."""
        try:
            with quietly(), self._disk() as disk:
                model = (spec or self.spec()).compile(vfs=disk)
        except InputError:
            raise
        except (ValueError, mujoco.FatalError) as error:
            raise self._refusal(error) from None
        self._check_counts(model.nbody - 1, model.njnt, model.ngeom)
        if max(model.nbuffer, model.narena) > MOST_MEMORY:
            raise InputError(
                f"{self.name} takes over {MOST_MEMORY >> 20} MiB to simulate. Use smaller meshes "
                "and textures, and less in <size memory>."
            )
        self._check_numbers(model)
        return model

    def _disk(self) -> Any:
        disk = mujoco.MjVfs()
        for name, content in self.assets.items():
            disk[name] = content
        return disk

    def _check_counts(self, bodies: int, joints: int, geoms: int) -> None:
        for count, most, noun in (
            (bodies, MOST_BODIES, "bodies"),
            (joints, MOST_JOINTS, "joints"),
            (geoms, MOST_GEOMS, "geoms"),
        ):
            if count > most:
                raise InputError(
                    f"{self.name} has {count:,} {noun}, and Canter takes {most:,} at most. "
                    "Leave out the parts that the task does not need."
                )

    def _check_numbers(self, model: Any) -> None:
        """MuJoCo only warns of these."""
        if not 0 < model.opt.timestep < np.inf:
            raise InputError(f"{self.name} has a time step of {model.opt.timestep}. Try 0.002.")
        for name in _FINITE.split():
            if not np.isfinite(getattr(model, name)).all():
                raise InputError(f"{self.name} has a NaN or an infinity in {name}. Correct it.")

    def _refusal(self, error: Exception) -> InputError:
        def origin(line: re.Match[str]) -> str:  # nobody has seen the joined document
            return self.origins[markup.index_at(self.xml, int(line[1]))] if self.origins else ""

        reason = ". ".join(re.sub(r"line (\d+)", origin, str(error)).strip().splitlines())
        return InputError(f"MuJoCo cannot load {self.name}. {reason.removeprefix('Error: ')}")
