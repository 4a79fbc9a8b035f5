"""The sources of coupled rows: contacts between geoms, and the limits of ball joints."""

import numpy as np

from canter.jit import flow
from canter.jit.memory import Lookup, Vector
from canter.physics import collision, spatial
from canter.physics.active_set import WarmStart
from canter.physics.collision import Segment
from canter.physics.coupled_rows import CoupledRows, Row
from canter.physics.joint_rows import limit_softness, limited_links
from canter.physics.kinematics import Kinematics
from canter.physics.model import WORLD, Joint, Model
from canter.physics.pairs import Pair, shape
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
    if pairs:
        segments = Lookup(_segment(model, motion, geom) for geom in _geoms(pairs))
        for condim in sorted({pair.condim for pair in pairs}):
            alike = [pair for pair in pairs if pair.condim == condim]
            _collide(model, motion, alike, _geoms(pairs), segments, rows)
    rows.assemble(motion.cdof, qvel)
    return rows


def _limit_ball(
    model: Model, motion: Kinematics, ball: int, qpos: Vector, rows: CoupledRows
) -> None:
    mj, link = model.mj, model.links[ball]
    axis, angle = spatial.quaternion_axis_angle(qpos[link.qposadr :][:4])
    depth = angle - mj.jnt_range[link.jnt_id].max() + mj.jnt_margin[link.jnt_id]
    with flow.when(flow.any_lane(depth > 0.0)):
        softness = limit_softness(model, link)
        torque = vector(*-(motion.frames[ball].mat @ axis), 0.0, 0.0, 0.0)
        row = Row(link.parent, ball, WORLD, WORLD, *softness.at_depth(depth), softness.damper)
        rows.add(depth > 0.0, torque, row)


def _geoms(pairs: list[Pair]) -> list[int]:
    return sorted({geom for pair in pairs for geom in pair.geoms})


def _segment(model: Model, motion: Kinematics, geom: int) -> Vector:
    """Its centre, axis and half length, end to end."""
    frame = motion.frames[model.geom_link[geom]] @ model.geom_frames[geom]
    is_capsule = shape(model.mj, geom) == "capsule"
    size = model.mj.geom_size[geom]
    return vector(*frame.pos, *(frame.mat[:, 2] * is_capsule), size[1] * is_capsule)


def _collide(
    model: Model,
    motion: Kinematics,
    pairs: list[Pair],
    geoms: list[int],
    segments: Lookup,
    rows: CoupledRows,
) -> None:
    """One loop for all the pairs, since a copy for each would outgrow the instruction cache."""
    mj = model.mj
    members = Lookup([geoms.index(geom) for geom in pair.geoms] for pair in pairs)
    radii = Lookup(mj.geom_size[list(pair.geoms), 0] for pair in pairs)
    reaches = Lookup([mj.geom_size[list(pair.geoms), 0].sum() + pair.margin] for pair in pairs)
    with flow.count(len(pairs)) as index:
        a, b = (segments[member] for member in members[index])
        start, gap = collision.closest_points(*(Segment(s[:3], s[3:6], s[6]) for s in (a, b)))
        (reach,) = reaches[index]
        touching = gap @ gap < reach * reach
        with flow.when(flow.any_lane(touching)):
            length = spatial.norm(gap)
            normal, (first_radius, second_radius) = gap / length, radii[index]
            point = start + normal * ((length + first_radius - second_radius) / 2)
            softness = Softness(*Lookup(pair.softness for pair in pairs)[index])
            ends = Lookup(_ends(model, pair) for pair in pairs)[index]
            row = Row(*ends, *softness.at_depth(reach - length), softness.damper)
            directions = [normal]
            if pairs[0].condim > 1:
                (friction,) = Lookup([pair.friction] for pair in pairs)[index]
                tangents = collision.default_tangents(normal, motion.frames[WORLD].mat)
                directions = collision.pyramid(normal, tangents, friction)
            for direction in directions:
                rows.add(touching, spatial.wrench_at(point, direction), row)


def _ends(model: Model, pair: Pair) -> Vector:
    bodies = model.mj.geom_bodyid[list(pair.geoms)]
    return np.array([*(model.body_link[body] for body in bodies), *bodies], dtype=float)
