"""A camera that watches the fingertip from a place that nobody measured."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ik_som_ros.simulation.printed_arm import rotation


class Tracker:
    """Turns base-frame points into readings in its own frame, with noise and now and then a wild one."""

    def __init__(self, seed: int = 0, noise: float = 0.001, wild_share: float = 0.05) -> None:
        self._random = np.random.default_rng([seed, 2])
        self._noise = noise
        self._wild_share = wild_share
        self._position = np.array([1.2, 0.0, 0.8]) + self._random.uniform(-0.3, 0.3, 3)
        self._axes = rotation(self._random.normal(0, 1.5, 3))

    def exact(self, points: ArrayLike) -> np.ndarray:
        """What a perfect tracker in the same place would read. For scoring only."""
        return (np.asarray(points) - self._position) @ self._axes

    def measure(self, points: ArrayLike) -> np.ndarray:
        """Read one point, or a row of each of many. A wild reading is 2 to 20 cm off."""
        exact = self.exact(points)
        one_each = (*exact.shape[:-1], 1)
        away = self._random.normal(size=exact.shape)
        away *= self._random.uniform(0.02, 0.2, one_each) / np.linalg.norm(away, axis=-1, keepdims=True)
        wild = self._random.random(one_each) < self._wild_share
        return exact + self._random.normal(0, self._noise, exact.shape) + wild * away
