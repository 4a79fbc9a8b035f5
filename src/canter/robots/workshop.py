"""A model while it is being altered, with a record of each change."""

from typing import Any

from canter.errors import InputError
from canter.tasks.stock import quietly
from canter.tasks.taskfile.model_files import ModelFiles
from canter.wording import counted

LIGHTEST, LEAST_INERTIA = 1e-3, 1e-6  # kg, and kg m^2
SHOWN, HIDDEN = 2, 3  # geom groups, as MuJoCo Menagerie has them
MOST_LISTED = 4


class Workshop:
    """`model` is what `spec` last compiled to. Their elements have the same ids."""

    def __init__(self, files: ModelFiles) -> None:
        self.files, self.spec, self.changes = files, files.spec(), list[str]()
        if files.relocated:
            self.changes.append(f"Found {counted(len(files.relocated), 'package:// file')} nearby.")
        if files.dropped:
            self.changes.append(
                "Left out visual meshes that are missing, or neither STL nor OBJ: "
                f"{', '.join(files.dropped)}."
            )
        self.model = self._compile_with_repairs()

    def did(self, change: str) -> None:
        self.changes.append(change)
        self.recompile()

    def recompile(self) -> None:
        self.model = self.files.compile(self.spec)

    def finished(self) -> ModelFiles:
        """As MJCF, with only the assets that it still uses."""
        spec = self.spec.copy()
        spec.compiler.savecompiled = spec.compiler.savecanonical = False  # as its author wrote it
        spec.assets = self.files.assets  # to_xml compiles, and takes no VFS
        with quietly():
            xml = spec.to_xml()
        assets = {name: data for name, data in self.files.assets.items() if f'"{name}"' in xml}
        return ModelFiles(self.files.name, xml, assets)

    def _compile_with_repairs(self) -> Any:
        """URDFs are often written for simulators that are less strict than MuJoCo."""
        repairs = {
            "A + B >= C": self._balance_inertia,
            "mass and inertia": self._bound_mass,
            "must be positive in geom": self._drop_points,
            "mesh": self._drop_visuals,
        }
        while True:
            try:
                return self.files.compile(self.spec)
            except InputError as refusal:
                cause = next((cause for cause in repairs if cause in str(refusal)), None)
                if cause is None or not self.files.is_urdf:
                    raise
                self.changes.append(repairs.pop(cause)())

    def _balance_inertia(self) -> str:
        self.spec.compiler.balanceinertia = True
        return "Evened out moments of inertia that no real body could have."

    def _bound_mass(self) -> str:
        self.spec.compiler.boundmass, self.spec.compiler.boundinertia = LIGHTEST, LEAST_INERTIA
        return f"Gave links with no mass or inertia {LIGHTEST:g} kg and {LEAST_INERTIA:g} kg m^2."

    def _drop_points(self) -> str:
        for geom in self.spec.geoms:
            if not (geom.meshname or geom.size[0]):
                self.spec.delete(geom)
        return "Left out shapes that have no size."

    def _drop_visuals(self) -> str:
        self.spec.compiler.discardvisual = True
        return "Left out the visual shapes, since MuJoCo cannot read one of their meshes."


def is_solid(geom: Any) -> bool:
    return bool(geom.contype or geom.conaffinity)


def listed(names: list[str]) -> str:
    more = len(names) - MOST_LISTED
    return ", ".join(names[:MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def rounded(value: float, digits: int = 2) -> float:
    """To so many significant digits."""
    return float(f"{value:.{digits}g}") + 0.0
