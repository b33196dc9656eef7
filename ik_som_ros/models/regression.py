"""Each sample's Jacobian from pairs alone: a linear fit over its neighbours in joint space."""

from __future__ import annotations

import numpy as np

from ik_som_ros.kernels.records import Array

WILD = 6.0  # medians of misfit
ROWS_AT_ONCE = 50_000
PROBES = 2000  # samples that suffice for a median


def neighbours_needed(joint_count: int) -> int:
    return 4 * joint_count + 1


def regress(joints: Array, positions: Array) -> tuple[Array, Array]:
    """The fingertip's velocity by joint, (N, n, 3), and how far each sample lies from its fit, in medians.

    Each round lets the samples that fitted badly count for less, so wild readings bend no Jacobian.
    """
    from scipy.spatial import KDTree

    distances, near = KDTree(joints).query(joints, neighbours_needed(joints.shape[1]), workers=-1)
    velocity, misfit = np.empty((*joints.shape, 3)), np.zeros(len(joints))
    for _ in range(4):
        belief = 1 / (1 + (misfit / (0.5 * WILD)) ** 4)
        for start in range(0, len(joints), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            reach = distances[rows, -1:] + 1e-12
            weights = np.exp(-2 * (distances[rows] / reach) ** 2) * belief[near[rows]]
            offsets = (joints[near[rows]] - joints[rows, None]) / reach[..., None]
            fit = _fit_planes(offsets, positions[near[rows]] - positions[rows, None], weights)
            velocity[rows], misfit[rows] = fit[:, :-1] / reach[..., None], np.linalg.norm(fit[:, -1], axis=1)
        misfit /= np.median(misfit) + 1e-9
        if misfit.max() < WILD:
            break
    return velocity, misfit


def step_error(joints: Array, positions: Array, velocity: Array) -> float:
    """The usual share of a move by which a sample's Jacobian mispredicts its neighbours."""
    from scipy.spatial import KDTree

    rows = slice(None, None, len(joints) // PROBES + 1)
    near = KDTree(joints).query(joints[rows], min(neighbours_needed(joints.shape[1]), len(joints)))[1][:, 1:]
    moves = positions[near] - positions[rows, None]
    misses = moves - (joints[near] - joints[rows, None]) @ velocity[rows]
    missed, moved = (np.median(np.linalg.norm(part, axis=2), axis=1) + 1e-12 for part in (misses, moves))
    return float(np.median(missed / moved))


def usual_gap(positions: Array) -> float:
    """How far apart the samples lie in the workspace."""
    from scipy.spatial import KDTree

    return float(np.median(KDTree(positions).query(positions[:: len(positions) // PROBES + 1], [4])[0]))


def _fit_planes(offsets: Array, moves: Array, weights: Array) -> Array:
    """Weighted least squares for each sample: a row of slopes for each joint, then the intercept."""
    design = np.concatenate([offsets, np.ones_like(offsets[..., :1])], axis=2)
    weighted = (design * (weights / weights.sum(axis=1, keepdims=True))[..., None]).transpose(0, 2, 1)
    return np.linalg.solve(weighted @ design + 1e-7 * np.eye(design.shape[2]), weighted @ moves)
