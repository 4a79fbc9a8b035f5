"""The sources of coupled rows: contacts between geoms, and the limits of ball joints."""

import numpy as np

from canter.jit import flow
from canter.jit.memory import Lookup, Vector
from canter.physics import collision, spatial
from canter.physics.active_set import WarmStart
from canter.physics.broad_phase import each_touch
from canter.physics.coupled_rows import CoupledRows, Row
from canter.physics.joint_rows import limit_softness, limited_links
from canter.physics.kinematics import Kinematics
from canter.physics.model import WORLD, Joint, Model
from canter.physics.pairs import Pair
from canter.physics.softness import Softness
from canter.physics.spatial import vector


def couplings(
    model: Model, motion: Kinematics, pairs: list[Pair], qpos: Vector, qvel: Vector, warm: WarmStart
) -> CoupledRows | None:
    balls = [index for index in limited_links(model) if model.links[index].joint is Joint.BALL]
    if not (pairs or balls):
        return None
    between = set(balls)
    for pair in pairs:
        first, second = (model.ancestry(model.geom_link[geom]) for geom in pair.geoms)
        between |= first ^ second
    rows = CoupledRows(model, len(balls) + sum(pair.rows for pair in pairs), between, warm)
    for ball in balls:
        _limit_ball(model, motion, ball, qpos, rows)
    for condim in sorted({pair.condim for pair in pairs}):
        _collide(model, motion, [pair for pair in pairs if pair.condim == condim], warm, rows)
    rows.assemble(motion.cdof, qvel)
    return rows


def _limit_ball(
    model: Model, motion: Kinematics, ball: int, qpos: Vector, rows: CoupledRows
) -> None:
    mj, link = model.mj, model.links[ball]
    axis, angle = spatial.quaternion_axis_angle(qpos[link.quaternion])
    depth = angle - mj.jnt_range[link.jnt_id].max() + mj.jnt_margin[link.jnt_id]
    with flow.when(flow.any_lane(depth > 0.0)):
        softness = limit_softness(model, link)
        torque = vector(*-(motion.frames[ball].mat @ axis), 0.0, 0.0, 0.0)
        row = Row(link.parent, ball, WORLD, WORLD, *softness.at_depth(depth), softness.damper)
        rows.add(depth > 0.0, torque, row)


def _collide(
    model: Model, motion: Kinematics, pairs: list[Pair], warm: WarmStart, rows: CoupledRows
) -> None:
    """The pairs all have the same condim."""
    with each_touch(model, motion, pairs, warm) as touch:
        softness = Softness(*Lookup(pair.softness for pair in pairs)[touch.pair])
        ends = Lookup(_ends(model, pair) for pair in pairs)[touch.pair]
        row = Row._make([*ends, *softness.at_depth(touch.depth), softness.damper])
        directions = [touch.normal]
        if pairs[0].condim > 1:
            (friction,) = Lookup([pair.friction] for pair in pairs)[touch.pair]
            tangents = collision.default_tangents(touch.normal, motion.frames[WORLD].mat)
            directions = collision.pyramid(touch.normal, tangents, friction)
        for direction in directions:
            rows.add(touch.touching, spatial.wrench_at(touch.point, direction), row)


def _ends(model: Model, pair: Pair) -> Vector:
    bodies = model.mj.geom_bodyid[list(pair.geoms)]
    return np.array([*(model.body_link[body] for body in bodies), *bodies], dtype=float)
