"""What each kind of goal means: its residual, its Jacobian and when it is met.

A residual has three rows of position, in metres, and for every goal but REACH three rows of rotation vector.
"""

from __future__ import annotations

import math

from ik_som_ros.kernels.forward import differentiate, finger, fingertip
from ik_som_ros.kernels.jit import inlined, part
from ik_som_ros.kernels.records import AIM, ALONG, POSE, Record
from ik_som_ros.kernels.vectors import (
    Vector,
    cross,
    dot,
    minus,
    moved,
    norm,
    quaternion,
    scaled,
    store,
    vector,
)


@inlined
def _turn(sine_axis: Vector, cosine: float) -> tuple[Vector, float]:
    """The rotation vector and angle from an angle's cosine, and its sine times the axis."""
    sine = norm(sine_axis)
    if sine < 1e-3 * cosine:
        angle = sine / cosine
        angle *= 1.0 - angle * angle / 3.0
    else:
        angle = math.atan2(sine, cosine)
    return scaled(sine_axis, angle / max(sine, 1e-300)), angle


@part
def measure_turn(arm: Record, work: Record) -> None:
    """Fill the rotation rows and ``work.angle_error``. For AIM, the error becomes the ray's miss."""
    if work.kind == POSE:
        have, have_w = quaternion(work.frame, arm.axes)
        want, want_w = vector(work.orientation), work.orientation[3]
        axis = moved(moved(cross(have, want), want, have_w), have, -want_w)
        cosine = dot(have, want) + have_w * want_w
        half, angle = _turn(scaled(axis, math.copysign(1.0, cosine)), abs(cosine))
        store(work.residual, 3, scaled(half, 2.0))
        work.angle_error = 2.0 * angle
        return
    have = finger(arm, work)
    want = vector(work.orientation) if work.kind == ALONG else vector(work.residual)
    turn, work.angle_error = _turn(cross(have, want), dot(have, want))
    store(work.residual, 3, turn)
    if work.kind == AIM:
        if work.error < 1e-9:  # a finger that touches the target points in no particular direction
            work.angle_error = math.pi
        if work.angle_error < 0.5 * math.pi:
            work.error = norm(cross(have, want))
        store(work.residual, 0, (0.0, 0.0, 0.0))


@inlined
def measure(arm: Record, work: Record, rows: int) -> float:
    """Compare the last forward pass with the goal, and return the squared weighted error."""
    gap = minus(vector(work.point), fingertip(arm, work))
    store(work.residual, 0, gap)
    work.error, work.angle_error = norm(gap), 0.0
    if rows == 3:
        return dot(gap, gap)
    measure_turn(arm, work)
    return weighted_cost(work, work.weight)


@inlined
def weighted_cost(work: Record, weight: float) -> float:
    return (0.0 if work.kind == AIM else work.error**2) + (weight * work.angle_error) ** 2


@inlined
def is_met(work: Record) -> bool:
    return work.error <= work.tolerance and work.angle_error <= work.angle_tolerance


@inlined
def linearise(arm: Record, work: Record, rows: int) -> None:
    """Fill ``work.jacobian`` and ``work.wanted``, with the rotation rows weighted."""
    differentiate(arm, work, rows)
    store(work.wanted, 0, vector(work.residual))
    if rows == 3:
        return
    store(work.wanted, 3, scaled(vector(work.residual[3:]), work.weight))
    along = finger(arm, work)
    sight = minus(vector(work.point), fingertip(arm, work))
    for j in range(arm.joints):
        spin = vector(work.jacobian[j, 3:])
        if work.kind != POSE:  # spin about the finger changes nothing
            spin = moved(spin, along, -dot(spin, along))
        if work.kind == AIM:  # moving the fingertip swings the line of sight
            spin = moved(spin, cross(sight, vector(work.jacobian[j])), 1.0 / (dot(sight, sight) + 1e-18))
            store(work.jacobian[j], 0, (0.0, 0.0, 0.0))
        store(work.jacobian[j], 3, scaled(spin, work.weight))
