"""Where in a file the pairs start to fit the arm better from another place."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ik_som_ros.calibration.placement import distances_from, register
from ik_som_ros.calibration.regression import losses_of, noise_of

LEAST_RUN = 3  # pairs: fewer cannot be told from wild readings, as some pose fits almost any two
LAST_FEW = 6  # pairs at the end, of which every three propose a pose
SHORT_RUN = 10  # pairs: in up to this many, a wild reading can drag a pose fitted to all
LEAST_GAIN = 70.0  # variances: more than explaining two wild readings gains
MOST_PLACED = 300  # pairs to which a proposed pose is fitted
FINEST = 1e-5  # metres of noise, so that rounding in exact pairs is no break


def find_break(readings: np.ndarray, points: np.ndarray) -> int | None:
    """The row that best parts the readings into two runs with a pose each, if two do far better than one.

    ``readings`` are already placed on the arm's ``points`` as well as a single pose can.
    """
    if len(readings) < 4 * LEAST_RUN:
        return None
    whole = distances_from(np.eye(4), readings, points)
    noise = max(noise_of(whole), FINEST)
    single = losses_of(whole, noise)
    best_gain, best_row = LEAST_GAIN, None
    for order, rows in _proposals(len(readings)):
        pose = register(readings[order][rows], points[order][rows])[0]
        gains = np.cumsum((single - losses_of(distances_from(pose, readings, points), noise))[order])
        run = LEAST_RUN + int(gains[LEAST_RUN - 1 : -LEAST_RUN].argmax())
        if gains[run - 1] > best_gain:
            best_gain, best_row = gains[run - 1], run if order.step > 0 else len(readings) - run
    return best_row


def place_run(readings: np.ndarray, points: np.ndarray, noise: float) -> np.ndarray:
    """The pose that carries a run onto its points, fitted to all of it or to a short run's best three."""
    threes = combinations(range(len(readings)), LEAST_RUN) if len(readings) <= SHORT_RUN else ()
    choices = [np.arange(len(readings)), *map(np.array, threes)]
    poses = [register(readings[rows], points[rows])[0] for rows in choices]
    return min(poses, key=lambda pose: losses_of(distances_from(pose, readings, points), noise).sum())


def _proposals(count: int) -> Iterator[tuple[slice, np.ndarray]]:
    """An end of the file to count from, and rows from that end which may share a pose."""
    forwards, backwards = slice(None, None, 1), slice(None, None, -1)
    for three in combinations(range(LAST_FEW), LEAST_RUN):
        yield backwards, np.array(three)
    for length in np.unique(np.geomspace(LEAST_RUN + 1, count / 2, 12).astype(int)):
        for order in (forwards, backwards):
            yield order, np.arange(0, length, length // MOST_PLACED + 1)
