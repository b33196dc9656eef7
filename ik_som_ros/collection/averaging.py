"""Finding where noisy readings came to rest."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ik_som_ros.collection.settings import PairingSettings

MIN_READINGS = 6
# The median length of a vector of three unit normal variables.
MEDIAN_DISTANCE = 1.538
INLIER_SIGMAS = 4.5
# Movement below this counts as rest, however quiet the sensor is.
RESOLUTION_M = 0.0003
# Noise jumps by 2.2 sigmas from one reading to the next. Scatter with much smaller steps is motion.
SMOOTH_SIGMAS = 1.2
WINDOW_SHRINK = 0.7


@dataclass(frozen=True)
class Average:
    """A resting position. The rest began by ``start``; the readings from ``first`` to ``last`` gave it."""

    position: tuple[float, float, float]
    noise: float
    radius: float
    start: float
    first: float
    last: float
    wild: int


def last_rest(readings: np.ndarray, settings: PairingSettings, sure_from: float) -> Average | None:
    """Average the longest final stretch of (time, x, y, z) rows that shows no drift.

    From ``sure_from`` on the arm has had time to stop, so a filtered sensor's slow wander is allowed there.
    """
    times = readings[:, 0]
    lasting = len(times) - int(np.searchsorted(times, times[-1] - settings.still_time, "right")) + 1
    shortest, count = max(MIN_READINGS, lasting), len(times)
    while count >= shortest:
        window = readings[-count:]
        if average := _at_rest(window, settings.max_noise, wanders=window[0, 0] >= sure_from):
            return average
        count = max(shortest, int(count * WINDOW_SHRINK)) if count > shortest else 0
    return None


def _at_rest(window: np.ndarray, max_noise: float, wanders: bool) -> Average | None:
    """The window's thirds must agree. The first may hold the last of the settling, so it is not averaged."""
    count = len(window)
    centre = median(window[:, 1:])
    offsets = window[:, 1:] - centre
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    noise = float(median(distances)) / MEDIAN_DISTANCE
    if noise > max_noise:
        return None
    radius = max(INLIER_SIGMAS * noise, 2 * RESOLUTION_M)
    inliers = distances <= radius
    edges = [0, count // 3, count - count // 3]
    sizes = np.add.reduceat(inliers, edges, dtype=int).tolist()
    if 2 * min(sizes) < count // 3:
        return None
    sums = np.add.reduceat(offsets * inliers[:, None], edges)
    early, middle, late = (sums / np.array(sizes)[:, None]).tolist()
    # Steady motion drifts by about four times the scatter that it causes, so the cap refuses it at any speed.
    sigmas = min(2.7, max(3 * math.sqrt(2 / min(sizes)), 2.0 if wanders else 0.0))
    if max(math.dist(early, late), math.dist(middle, late)) > max(sigmas * noise, RESOLUTION_M):
        return None
    if not wanders and noise > RESOLUTION_M and _median_step(offsets) < SMOOTH_SIGMAS * noise:
        return None
    used = window[edges[1] :, 0][inliers[edges[1] :]]
    x, y, z = (centre + (sums[1] + sums[2]) / len(used)).tolist()
    wild = count - edges[1] - len(used)
    return Average((x, y, z), noise, radius, float(window[0, 0]), float(used[0]), float(used[-1]), wild)


def _median_step(points: np.ndarray) -> float:
    """Between readings that differ, since some publishers repeat each one."""
    steps = points[1:] - points[:-1]
    squares = np.einsum("ij,ij->i", steps, steps)
    return math.sqrt(median(squares[squares > 0]))


def median(values: np.ndarray) -> np.ndarray:
    """Along the first axis. On a few dozen values, ``np.median`` takes five times as long."""
    ordered = np.sort(values, axis=0)
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
