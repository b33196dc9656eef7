"""The inner loops of training."""

from __future__ import annotations

from ik_som_ros.kernels.branches import release
from ik_som_ros.kernels.clearance import is_clear
from ik_som_ros.kernels.forward import copy_joints, differentiate, finger, fingertip, forward
from ik_som_ros.kernels.jit import long_kernel, scratch
from ik_som_ros.kernels.records import PAGE_FINGER, PAGE_JOINTS, PAGE_QUATERNION, REACH, WORK, Array
from ik_som_ros.kernels.refine import PATIENT, descend_position
from ik_som_ros.kernels.vectors import quaternion, store, vector


@long_kernel
def compete(places: Array, handicaps: Array, scores: Array, winners: Array) -> None:
    """Each sample competes for its own node and that node's 26 neighbours. The lowest score wins.

    ``places`` are positions in cells. A score is the squared distance to the centre plus a handicap.
    """
    nx, ny, nz = winners.shape
    for sample in range(len(places)):
        x, y, z = vector(places[sample])
        for i in range(max(int(x) - 1, 0), min(int(x) + 2, nx)):
            for j in range(max(int(y) - 1, 0), min(int(y) + 2, ny)):
                for k in range(max(int(z) - 1, 0), min(int(z) + 2, nz)):
                    score = handicaps[sample] + (x - i - 0.5) ** 2 + (y - j - 0.5) ** 2 + (z - k - 0.5) ** 2
                    if score < scores[i, j, k]:
                        scores[i, j, k], winners[i, j, k] = score, sample


@long_kernel
def survey(arms: Array, postures: Array, positions: Array, jacobians: Array) -> None:
    """Each posture's fingertip, and its velocity for one unit of each joint."""
    arm, work = arms[0], scratch(WORK)
    for i in range(len(postures)):
        copy_joints(arm, postures[i], work.q)
        forward(arm, work)
        differentiate(arm, work, 3)
        store(positions[i], 0, fingertip(arm, work))
        for j in range(arm.joints):
            store(jacobians[i, j], 0, vector(work.jacobian[j]))


@long_kernel
def pull(arms: Array, postures: Array, centres: Array, moved: Array) -> None:
    """Move each posture onto its centre, where it can get there and stay clear."""
    arm, work = arms[0], scratch(WORK)
    work.kind, work.tolerance, work.angle_tolerance = REACH, 1e-3 * arm.length, 1.0
    for i in range(len(postures)):
        copy_joints(arm, postures[i], work.q)
        store(work.point, 0, vector(centres[i]))
        release(arm, work)
        arrived = descend_position(arm, work, PATIENT) and is_clear(arm, work)
        copy_joints(arm, postures[i], moved[i])
        if arrived:
            copy_joints(arm, work.q, moved[i])


@long_kernel
def page_entries(arms: Array, postures: Array, entries: Array) -> None:
    """What the atlas holds for each posture."""
    arm, work = arms[0], scratch(WORK)
    for i in range(len(postures)):
        entry = entries[i]
        copy_joints(arm, postures[i], work.q)
        forward(arm, work)
        xyz, entry[PAGE_QUATERNION + 3] = quaternion(work.frame, arm.axes)
        store(entry, 0, fingertip(arm, work))
        store(entry, PAGE_FINGER, finger(arm, work))
        store(entry, PAGE_QUATERNION, xyz)
        copy_joints(arm, work.q, entry[PAGE_JOINTS:])
