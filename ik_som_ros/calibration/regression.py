"""Robust ridge regression on 3-D readings, with every leave-one-out error in closed form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

MEDIAN_DISTANCE = 1.538  # of a 3-D standard normal
HALF_WEIGHT = 4.5  # standard deviations at which a reading counts half
LEAST_NOISE = 1e-7  # metres; keeps exact pairs from making the equations singular


def noise_of(distances: np.ndarray) -> float:
    """The standard deviation an axis that gives these distances, whatever the wild ones among them."""
    return max(float(np.median(distances)) / MEDIAN_DISTANCE, LEAST_NOISE)


def weights_of(distances: np.ndarray, noise: float) -> np.ndarray:
    """Near 1 for ordinary readings, and falling fast to 0 for wild ones."""
    return 1 / (1 + (distances / (HALF_WEIGHT * noise)) ** 4)


def losses_of(distances: np.ndarray, noise: float) -> np.ndarray:
    """The bounded squares, in variances, whose sum ``weights_of`` minimises."""
    return HALF_WEIGHT**2 * np.arctan((distances / (HALF_WEIGHT * noise)) ** 2)


@dataclass(frozen=True, eq=False)
class Belief:
    """What a regression takes as given: each value's expected size, each reading's weight, and the noise."""

    widths: np.ndarray
    weights: np.ndarray
    noise: float


@dataclass(frozen=True, eq=False)
class Regression:
    """``targets ≈ jacobian @ values``, with shapes (N, 3) and (N, 3, P)."""

    jacobian: np.ndarray
    targets: np.ndarray

    def equations(self, belief: Belief) -> Equations:
        free = belief.widths > 0
        root = np.sqrt(belief.weights)[:, None] / belief.noise
        rows = (self.jacobian[..., free] * belief.widths[free] * root[..., None]).reshape(-1, free.sum())
        return Equations(rows.T @ rows, rows.T @ (self.targets * root).ravel(), belief.widths)

    def solve(self, belief: Belief) -> Posterior:
        return self.equations(belief).solve()

    def left_out(self, belief: Belief, found: Posterior) -> tuple[np.ndarray, np.ndarray]:
        """How far each reading is from a fit to all the others: as it is, and scaled to the noise alone.

        The second discounts the doubt of the prediction, so a lone reading in a corner is not taken as wild.
        """
        residuals = self.targets - self.jacobian @ found.values
        leverage = found.doubt(self.jacobian) / belief.noise**2
        weights = belief.weights[:, None, None]
        inverse = np.linalg.inv(np.eye(3) * (1 + 1e-9) - weights * leverage)
        errors = inverse @ residuals[..., None]
        scaled = np.linalg.solve(np.eye(3) + leverage @ inverse, errors)
        return np.linalg.norm(errors[..., 0], axis=1), np.sqrt(np.abs((errors * scaled).sum(axis=(1, 2))))


@dataclass(frozen=True, eq=False)
class Posterior:
    """The best values. ``root @ root.T`` is their covariance."""

    values: np.ndarray
    root: np.ndarray

    def doubt(self, jacobian: np.ndarray) -> np.ndarray:
        """(N, 3, 3): the covariance of each prediction."""
        spread = (jacobian.reshape(-1, len(self.values)) @ self.root).reshape(len(jacobian), 3, -1)
        return spread @ spread.swapaxes(1, 2)


@dataclass(frozen=True, eq=False)
class Equations:
    """The readings' normal equations, for the free values in units of their widths."""

    gram: np.ndarray
    moment: np.ndarray
    widths: np.ndarray

    def __add__(self, other: Equations) -> Equations:
        return Equations(self.gram + other.gram, self.moment + other.moment, self.widths)

    def damped(self, values: np.ndarray, damping: float) -> Equations:
        """The same, with a pull towards ``values``."""
        free = self.widths > 0
        pull = damping * values[free] / self.widths[free]
        return self + Equations(damping * np.eye(len(pull)), pull, self.widths)

    def solve(self) -> Posterior:
        """Under the prior that each value is about as large as its width."""
        size, free = len(self.gram), self.widths > 0
        # The trace's share keeps the factorisation alive where exact readings outweigh the prior by 1e16.
        inverse = np.linalg.inv(
            np.linalg.cholesky(self.gram + np.eye(size) * (1 + 1e-15 * self.gram.trace()))
        )
        root = np.zeros((len(free), size))
        root[free] = self.widths[free, None] * inverse.T
        return Posterior(root @ (inverse @ self.moment), root)
