"""Whether a posture's capsules touch the floor, a box or each other."""

from __future__ import annotations

import math

from ik_som_ros.kernels.forward import copy_joints, fingertip, forward
from ik_som_ros.kernels.jit import inlined, long_kernel, part, scratch
from ik_som_ros.kernels.records import WORK, Array, Record
from ik_som_ros.kernels.vectors import Vector, clamp, column, dot, minus, moved, norm, rotated, store, vector

# contact() returns CLEAR, or link × STRIDE + what it hit: FLOOR, FIRST_BOX + box or FIRST_LINK + link.
CLEAR, FLOOR, FIRST_BOX, FIRST_LINK, STRIDE = -1, 0, 1, 64, 128
SWEEP_STEP = 0.002  # metres that any part of the arm may move between checks
SCRAPE = 0.002  # metres that an arm may sink on its way out of an obstacle


@inlined
def _box_distance(box: Array, p: Vector) -> float:
    """Negative inside the box."""
    x, y, z = (
        max(box[0, 0] - p[0], p[0] - box[1, 0]),
        max(box[0, 1] - p[1], p[1] - box[1, 1]),
        max(box[0, 2] - p[2], p[2] - box[1, 2]),
    )
    return norm((max(x, 0.0), max(y, 0.0), max(z, 0.0))) + min(max(x, y, z), 0.0)


@inlined
def _depth_in_box(box: Array, start: Vector, end: Vector, radius: float) -> float:
    for c in range(3):
        if min(start[c], end[c]) > box[1, c] + radius or max(start[c], end[c]) < box[0, c] - radius:
            return 0.0
    # Distance to a box is convex along a segment, so bisect on its slope.
    along, t, stride, distance = minus(end, start), 0.5, 0.25, 0.0
    for _ in range(20):
        distance = _box_distance(box, moved(start, along, t))
        if distance > radius + 2.0 * stride * norm(along):
            return 0.0
        t -= stride if _box_distance(box, moved(start, along, t + 1e-7)) > distance else -stride
        stride *= 0.5
    return radius - distance


@inlined
def _gap(first: Array, second: Array) -> float:
    """Between two segments: solve for the lines, clamp, and project onto each in turn."""
    u, v = minus(vector(first[1]), vector(first[0])), minus(vector(second[1]), vector(second[0]))
    w = minus(vector(first[0]), vector(second[0]))
    uu, uv, vv, uw, vw = dot(u, u) + 1e-30, dot(u, v), dot(v, v) + 1e-30, dot(u, w), dot(v, w)
    s = clamp((uv * vw - vv * uw) / max(uu * vv - uv * uv, 1e-30), 0.0, 1.0)
    t = clamp((uv * s + vw) / vv, 0.0, 1.0)
    s = clamp((uv * t - uw) / uu, 0.0, 1.0)
    return norm(moved(moved(w, u, s), v, -t))


@inlined
def _note(work: Record, what: int, depth: float) -> None:
    if depth > 0.0:
        work.contact = what if work.contact == CLEAR else work.contact
        work.depth += depth


@inlined
def _fence_point(arm: Record, p: Vector) -> Vector:
    return moved(column(arm.fence_frame, 0, 3), rotated(arm.fence_frame, 0, p), 1.0)


@inlined
def _note_surroundings(
    arm: Record, work: Record, link: int, start: Vector, end: Vector, radius: float
) -> None:
    # A link's start is the end of the one before it, or the mounting, which may sit on the floor.
    _note(work, link * STRIDE + FLOOR, arm.floor + radius - end[2])
    for b in range(arm.boxes):
        _note(work, link * STRIDE + FIRST_BOX + b, _depth_in_box(arm.box[b], start, end, radius))


@part
def contact(arm: Record, work: Record) -> int:
    """The first contact of the posture that ``forward`` last saw. ``work.depth`` sums the depths of all."""
    work.contact, work.depth = CLEAR, 0.0
    for a in range(arm.axes):
        radius = arm.radius[a]
        if radius < 0.0:
            continue
        start = _fence_point(arm, column(work.frame, a, 3))
        end = moved(start, minus(_fence_point(arm, column(work.frame, a + 1, 3)), start), arm.cover[a])
        store(work.capsule[a, 0], 0, start)
        store(work.capsule[a, 1], 0, end)
        _note_surroundings(arm, work, a, start, end, radius)
        if a == arm.finger_link:
            tip = _fence_point(arm, fingertip(arm, work))
            _note_surroundings(arm, work, a, end, tip, arm.tip_radius)
            store(work.capsule[a, 1], 0, moved(end, minus(tip, end), 0.5))  # against the arm it stays blunt
    for a in range(arm.axes):
        for b in range(arm.first_rival[a], arm.axes):
            if min(arm.radius[a], arm.radius[b]) >= 0.0:
                gap = _gap(work.capsule[a], work.capsule[b])
                _note(work, a * STRIDE + FIRST_LINK + b, arm.radius[a] + arm.radius[b] - gap)
    return work.contact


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


@long_kernel
def sweep(arms: Array, postures: Array, levers: Array) -> int:
    """The first contact on the straight moves between the postures, other than on a way out of the first.

    ``levers`` bound how far any part of the arm moves for a unit of each joint.
    """
    arm, work = arms[0], scratch(WORK)
    copy_joints(arm, postures[0], work.q)
    forward(arm, work)
    contact(arm, work)
    at_start = least = work.depth
    for i in range(1, len(postures)):
        start, end, distance = postures[i - 1], postures[i], 0.0
        for j in range(arm.joints):
            distance += levers[j] * abs(end[j] - start[j])
        pieces = max(math.ceil(distance / SWEEP_STEP), 1)
        for piece in range(1, pieces + 1):
            for j in range(arm.joints):
                work.q[j] = start[j] + (end[j] - start[j]) * (piece / pieces)
            forward(arm, work)
            contact(arm, work)
            least = min(least, work.depth)
            if work.depth > (least + SCRAPE if least > 0.0 else 0.0):
                return work.contact
    # Without this, a stream of small moves could each take their scrape.
    return work.contact if work.depth > at_start + 1e-9 else CLEAR
