"""Find the pairs of geoms that touch, without measuring most of them.

A pair that was some way apart cannot touch until its geoms have moved that far between them. So
each pair has a clearance, which every evaluation uses up a little, and is measured again only when
some lane has none left. One loop serves all pairs: a copy for each would outgrow the code cache.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from canter.jit import flow
from canter.jit.graph import Scalar, Value
from canter.jit.memory import Lookup, Vector
from canter.physics import collision, spatial
from canter.physics.active_set import WarmStart
from canter.physics.collision import Segment
from canter.physics.kinematics import Kinematics
from canter.physics.model import Model
from canter.physics.pairs import Pair, shape

# Of a pair's size. It covers rounding, so that skipping a pair can never change a result.
_SLACK = 0.01


@dataclass(frozen=True)
class Touch:
    pair: Value  # an index into the pairs
    touching: Scalar
    depth: Scalar  # inside the margin
    point: Vector
    normal: Vector


@contextmanager
def each_touch(
    model: Model, motion: Kinematics, pairs: list[Pair], warm: WarmStart
) -> Iterator[Touch]:
    """Run the body for each of these pairs of rounded geoms that touches in some lane."""
    mj, geoms = model.mj, sorted({geom for pair in pairs for geom in pair.geoms})
    placed = [_segment(model, motion, geom) for geom in geoms]
    travels = Lookup([_travel(segment, warm)] for segment in placed)
    segments = Lookup([*segment.center, *segment.axis, segment.half_length] for segment in placed)
    members = Lookup([geoms.index(geom) for geom in pair.geoms] for pair in pairs)
    radii = np.array([mj.geom_size[list(pair.geoms), 0] for pair in pairs])
    reaches = radii.sum(axis=1) + [pair.margin for pair in pairs]
    slacks = [_SLACK * mj.geom_rbound[list(pair.geoms)].sum() for pair in pairs]
    sizes = Lookup(np.column_stack([reaches, slacks, radii[:, 0] - radii[:, 1]]))

    clearances = warm.buffer(len(pairs))
    with flow.count(len(pairs)) as index:
        first, second = members[index]
        clearances[index] = clearance = clearances[index] - travels[first][0] - travels[second][0]
        with flow.when(flow.any_lane(clearance <= 0.0)):
            a, b = (
                Segment(row[:3], row[3:6], row[6]) for row in (segments[first], segments[second])
            )
            start, gap = collision.closest_points(a, b)
            length, (reach, slack, wider) = spatial.norm(gap), sizes[index]
            depth = reach - length
            clearances[index] = -depth - slack
            with flow.when(flow.any_lane(depth > 0.0)):
                normal = collision.contact_normal(a, b, gap, length)
                point = start + normal * ((length + wider) / 2)
                yield Touch(index, depth > 0.0, depth, point, normal)


def _segment(model: Model, motion: Kinematics, geom: int) -> Segment:
    frame = motion.frames[model.geom_link[geom]] @ model.geom_frames[geom]
    is_capsule = shape(model.mj, geom) == "capsule"
    return Segment(
        frame.pos, frame.mat[:, 2] * is_capsule, model.mj.geom_size[geom, 1] * is_capsule
    )


def _travel(segment: Segment, warm: WarmStart) -> Scalar:
    """At least as far as any point of the segment has moved since the last evaluation."""
    travel = 0.0
    for coordinates, lever in ((segment.center, 1.0), (segment.axis, segment.half_length)):
        for now in coordinates:
            if isinstance(now, Value):
                before = warm.variable()
                travel += abs(now - before.get()) * lever
                before.set(now)
    return travel
