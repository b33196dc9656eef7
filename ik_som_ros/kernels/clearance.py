"""Whether a posture's capsules touch the floor, a box or each other."""

from __future__ import annotations

from ik_som_ros.kernels.forward import copy_joints, forward
from ik_som_ros.kernels.jit import inlined, long_kernel, part, scratch
from ik_som_ros.kernels.records import WORK, Array, Record
from ik_som_ros.kernels.vectors import Vector, clamp, column, dot, minus, moved, rotated, store, vector

# contact() returns CLEAR, or link × STRIDE + what it hit: FLOOR, FIRST_BOX + box or FIRST_LINK + link.
CLEAR, FLOOR, FIRST_BOX, FIRST_LINK, STRIDE = -1, 0, 1, 64, 128


@inlined
def _outside(box: Array, p: Vector) -> Vector:
    """From the nearest point of the box to p."""
    return (
        p[0] - clamp(p[0], box[0, 0], box[1, 0]),
        p[1] - clamp(p[1], box[0, 1], box[1, 1]),
        p[2] - clamp(p[2], box[0, 2], box[1, 2]),
    )


@inlined
def _touches_box(box: Array, start: Vector, end: Vector, radius: float) -> bool:
    for c in range(3):
        if min(start[c], end[c]) > box[1, c] + radius or max(start[c], end[c]) < box[0, c] - radius:
            return False
    # Distance to a box is convex along a segment, so bisect on its slope.
    along, t, stride = minus(end, start), 0.5, 0.25
    for _ in range(24):
        gap = _outside(box, moved(start, along, t))
        if dot(gap, gap) <= radius * radius:
            return True
        t -= stride if dot(gap, along) > 0.0 else -stride
        stride *= 0.5
    return False


@inlined
def _squared_gap(first: Array, second: Array) -> float:
    """Between two segments: solve for the lines, clamp, and project onto each in turn."""
    u, v = minus(vector(first[1]), vector(first[0])), minus(vector(second[1]), vector(second[0]))
    w = minus(vector(first[0]), vector(second[0]))
    uu, uv, vv, uw, vw = dot(u, u) + 1e-30, dot(u, v), dot(v, v) + 1e-30, dot(u, w), dot(v, w)
    s = clamp((uv * vw - vv * uw) / max(uu * vv - uv * uv, 1e-30), 0.0, 1.0)
    t = clamp((uv * s + vw) / vv, 0.0, 1.0)
    s = clamp((uv * t - uw) / uu, 0.0, 1.0)
    gap = moved(moved(w, u, s), v, -t)
    return dot(gap, gap)


@part
def contact(arm: Record, work: Record) -> int:
    """The first contact of the posture that ``forward`` last saw."""
    for a in range(arm.axes):
        radius = arm.radius[a]
        if radius < 0.0:
            continue
        start = column(work.frame, a, 3)
        end = moved(start, rotated(work.frame, a, vector(arm.link_end[a])), 1.0)
        store(work.capsule[a, 0], 0, start)
        store(work.capsule[a, 1], 0, end)
        # A link's start is the end of the one before it, or the mounting, which may sit on the floor.
        if end[2] - radius < arm.floor:
            return a * STRIDE + FLOOR
        for b in range(arm.boxes):
            if _touches_box(arm.box[b], start, end, radius):
                return a * STRIDE + FIRST_BOX + b
    for a in range(arm.axes):
        for b in range(arm.first_rival[a], arm.axes):
            both = arm.radius[a] + arm.radius[b]
            if min(arm.radius[a], arm.radius[b]) >= 0.0 and (
                _squared_gap(work.capsule[a], work.capsule[b]) < both * both
            ):
                return a * STRIDE + FIRST_LINK + b
    return CLEAR


@inlined
def is_clear(arm: Record, work: Record) -> bool:
    return not arm.fenced or contact(arm, work) == CLEAR


@long_kernel
def contacts(arms: Array, postures: Array, out: Array) -> None:
    arm, work = arms[0], scratch(WORK)
    for i in range(len(postures)):
        copy_joints(arm, postures[i], work.q)
        forward(arm, work)
        out[i] = contact(arm, work)
