"""Where an arm stands in a sensor's frame."""

from __future__ import annotations

import numpy as np

from ik_som_ros.calibration.regression import noise_of, weights_of

ROUNDS = 12
LEAST_TO_PLACE = 6  # pairs; a pose fitted to fewer would absorb most of the error


def carried(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The points, moved by a 4 × 4 pose."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def distances_from(pose: np.ndarray, readings: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far each reading, moved by ``pose``, is from its point."""
    return np.linalg.norm(carried(pose, readings) - points, axis=1)


def register(readings: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pose that best carries the readings onto the points, wild ones aside, and the distances left."""
    from_centre = np.linalg.norm(readings - np.median(readings, axis=0), axis=1)
    weights, pose = weights_of(from_centre, noise_of(from_centre)), np.eye(4)
    for _ in range(ROUNDS):
        source, target = (np.average(cloud, axis=0, weights=weights) for cloud in (readings, points))
        # Kabsch's method. SciPy's align_vectors warns about pairs along a line, which are allowed here.
        left, _, right = np.linalg.svd((points - target).T @ ((readings - source) * weights[:, None]))
        left[:, 2] *= np.sign(np.linalg.det(left @ right))
        pose[:3, :3] = left @ right
        pose[:3, 3] = target - pose[:3, :3] @ source
        distances = distances_from(pose, readings, points)
        weights = weights_of(distances, noise_of(distances))
    return pose, distances


def spread(points: np.ndarray) -> float:
    """The points' typical distance from their middle."""
    return float(np.median(np.linalg.norm(points - np.median(points, axis=0), axis=1)))
