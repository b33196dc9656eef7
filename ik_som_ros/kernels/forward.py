"""Forward kinematics. Every joint turns about, or slides along, its local z."""

from __future__ import annotations

from ik_som_ros.kernels.jit import inlined, kernel, long_kernel, part, scratch
from ik_som_ros.kernels.records import WORK, Array, Record
from ik_som_ros.kernels.vectors import (
    Vector,
    column,
    cross,
    dot,
    minus,
    mix,
    moved,
    quaternion,
    rotated,
    scaled,
    sincos,
    store,
    vector,
)


@inlined
def _compose(arm: Record, work: Record, deflected: bool) -> None:
    x, y, z = column(arm.origin, 0, 0), column(arm.origin, 0, 1), column(arm.origin, 0, 2)
    p = column(arm.origin, 0, 3)
    for a in range(arm.axes):
        q = work.q[arm.variable[a]]
        value = arm.curve[a, 0] + q * (arm.curve[a, 1] + q * (arm.curve[a, 2] + q * arm.curve[a, 3]))
        if deflected:
            value += work.sag[a]
        if arm.prismatic[a]:
            p = moved(p, z, value)
        else:
            sine, cosine = sincos(value)
            x, y = moved(scaled(x, cosine), y, sine), moved(scaled(y, cosine), x, -sine)
        _store_frame(work.frame, a, x, y, z, p)
        p = moved(p, mix(x, y, z, column(arm.origin, a + 1, 3)), 1.0)
        x, y, z = (
            mix(x, y, z, column(arm.origin, a + 1, 0)),
            mix(x, y, z, column(arm.origin, a + 1, 1)),
            mix(x, y, z, column(arm.origin, a + 1, 2)),
        )
    _store_frame(work.frame, arm.axes, x, y, z, p)


@inlined
def _store_frame(frames: Array, index: int, x: Vector, y: Vector, z: Vector, p: Vector) -> None:
    for row in range(3):
        frames[index, row, 0] = x[row]
        frames[index, row, 1] = y[row]
        frames[index, row, 2] = z[row]
        frames[index, row, 3] = p[row]


@inlined
def _find_sag(arm: Record, work: Record) -> None:
    """Each joint gives way in proportion to the torque of everything beyond it, in the rigid posture."""
    moment = (0.0, 0.0, 0.0)
    for a in range(arm.axes - 1, -1, -1):
        moment = moved(moment, rotated(work.frame, a, vector(arm.moment[a])), 1.0)
        work.sag[a] = arm.compliance[a] * dot(column(work.frame, a, 2), cross(moment, vector(arm.gravity)))


@part
def forward(arm: Record, work: Record) -> None:
    """Fill ``work.frame`` for the posture ``work.q``."""
    _compose(arm, work, False)
    if arm.sags:
        _find_sag(arm, work)
        _compose(arm, work, True)


@inlined
def fingertip(arm: Record, work: Record) -> Vector:
    return column(work.frame, arm.axes, 3)


@inlined
def finger(arm: Record, work: Record) -> Vector:
    return rotated(work.frame, arm.axes, vector(arm.finger))


@inlined
def differentiate(arm: Record, work: Record, rows: int) -> None:
    """The tip's velocity and, with six rows, its spin for one ``arm.unit`` of each joint, after ``forward``.

    The change of sag with posture is left out: it slows the refiner a little and does not move its answer.
    """
    tip = fingertip(arm, work)
    for j in range(arm.joints):
        for row in range(rows):
            work.jacobian[j, row] = 0.0
    for a in range(arm.axes):
        j = arm.variable[a]
        q = work.q[j]
        rate = arm.unit[j] * (arm.curve[a, 1] + q * (2.0 * arm.curve[a, 2] + 3.0 * q * arm.curve[a, 3]))
        axis = scaled(column(work.frame, a, 2), rate)
        velocity = axis if arm.prismatic[a] else cross(axis, minus(tip, column(work.frame, a, 3)))
        for row in range(3):
            work.jacobian[j, row] += velocity[row]
            if rows == 6 and not arm.prismatic[a]:
                work.jacobian[j, 3 + row] += axis[row]


@inlined
def copy_joints(arm: Record, source: Array, target: Array) -> None:
    for j in range(arm.joints):
        target[j] = source[j]


@long_kernel
def fingertips(arms: Array, postures: Array, out: Array) -> None:
    arm, work = arms[0], scratch(WORK)
    for i in range(len(postures)):
        copy_joints(arm, postures[i], work.q)
        forward(arm, work)
        store(out[i], 0, fingertip(arm, work))


@long_kernel
def frames(arms: Array, postures: Array, out: Array) -> None:
    arm, work = arms[0], scratch(WORK)
    for i in range(len(postures)):
        copy_joints(arm, postures[i], work.q)
        forward(arm, work)
        for a in range(arm.axes + 1):
            for row in range(3):
                for c in range(4):
                    out[i, a, row, c] = work.frame[a, row, c]


@kernel
def quaternions(rotations: Array, out: Array) -> None:
    for i in range(len(rotations)):
        axis, out[i, 3] = quaternion(rotations, i)
        store(out[i], 0, axis)
