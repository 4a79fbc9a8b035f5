"""Which geoms can collide, and with what mixed parameters."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import mujoco
import numpy as np

from canter.jit import ops
from canter.jit.graph import Scalar
from canter.jit.memory import Vector
from canter.physics.model import WORLD, Model
from canter.physics.softness import Softness


@dataclass(frozen=True)
class Pair:
    geoms: tuple[int, int]  # in MuJoCo's order: the contact's normal points at the second
    shapes: tuple[str, str]
    condim: int
    friction: Scalar
    margin: float
    solimp: Vector
    softness: Softness  # of each row

    @property
    def on_plane(self) -> bool:
        return self.shapes[0] == "plane"

    @property
    def rows(self) -> int:
        """For each contact: its normal, or the four edges of its friction pyramid."""
        return 1 if self.condim == 1 else 4


def collision_pairs(model: Model, grip: Scalar = 1.0) -> list[Pair]:
    """`grip` is a factor on the friction of every geom."""
    mj = model.mj
    if not (model.enabled("contact") and model.enabled("constraint")):
        return []
    solid = np.flatnonzero(mj.geom_contype | mj.geom_conaffinity).tolist()
    by_type = sorted(solid, key=lambda geom: mj.geom_type[geom])
    meeting = (geoms for geoms in combinations(by_type, 2) if _can_collide(model, *geoms))
    return [_pair(model, a, b, grip) for a, b in meeting]


def _can_collide(model: Model, a: int, b: int) -> bool:
    mj = model.mj
    if (
        not mj.geom_contype[a] & mj.geom_conaffinity[b]
        | mj.geom_contype[b] & mj.geom_conaffinity[a]
    ):
        return False
    low, high = sorted(mj.geom_bodyid[[a, b]].tolist())
    welds = mj.body_weldid[[low, high]]
    parents = mj.body_weldid[mj.body_parentid[welds]]
    adjacent = WORLD not in welds and (parents[0] == welds[1] or parents[1] == welds[0])
    return not (
        welds[0] == welds[1]
        or (adjacent and model.enabled("filterparent"))
        or (low << 16) + high in mj.exclude_signature
    )


def _pair(model: Model, a: int, b: int, grip: Scalar) -> Pair:
    mj, both = model.mj, [a, b]
    priority = mj.geom_priority[both]
    ruling = [geom for geom in both if mj.geom_priority[geom] == priority.max()]
    solref, solimp = mj.geom_solref[ruling], mj.geom_solimp[ruling].mean(axis=0)
    solref = solref.mean(axis=0) if (solref[:, 0] > 0).all() else solref.min(axis=0)
    condim = int(mj.geom_condim[ruling].max())
    friction = ops.maximum(float(mj.geom_friction[ruling, 0].max()) * grip, mujoco.mjMINMU)
    invweight = float(mj.body_invweight0[mj.geom_bodyid[both], 0].sum())
    if condim > 1:
        squared = friction * friction
        invweight *= 2 * squared * (1 + squared) / mj.opt.impratio
    softness = Softness.of(model, solref, solimp, invweight)
    margin = float(mj.geom_margin[both].sum())
    return Pair((a, b), (shape(mj, a), shape(mj, b)), condim, friction, margin, solimp, softness)


def shape(mj: Any, geom: int) -> str:
    return str(mujoco.mjtGeom(mj.geom_type[geom]).name.removeprefix("mjGEOM_").lower())
