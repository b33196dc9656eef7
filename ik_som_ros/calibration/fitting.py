"""Fit corrections to pairs, finding the noise, the outliers and the priors' widths on the way."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ik_som_ros.calibration.corrections import Corrections, transforms
from ik_som_ros.calibration.placement import carried
from ik_som_ros.calibration.regression import (
    Belief,
    Equations,
    Posterior,
    Regression,
    losses_of,
    noise_of,
    weights_of,
)
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.samples import Samples

MAX_STEPS = 20
SETTLED = 0.1  # of the noise: a step that moves the predictions less than this ends the fit
DAMPINGS = np.append(0.0, 10.0 ** np.arange(9))
CHUNK = 5000  # pairs whose Jacobian is held at once


@dataclass(frozen=True, eq=False)
class Fit:
    """An arm and its place. ``pose`` takes the pairs' positions to the base frame."""

    corrections: Corrections
    values: np.ndarray
    pose: np.ndarray

    @classmethod
    def uncorrected(cls, corrections: Corrections, pose: np.ndarray) -> Fit:
        return cls(corrections, np.zeros_like(corrections.widths), pose)

    @cached_property
    def chain(self) -> Chain:
        return self.corrections.chain(self.values)

    @property
    def backlash(self) -> np.ndarray:
        return self.corrections.part(self.values, "backlash")

    def tips(self, pairs: Samples) -> np.ndarray:
        """Each pair's prediction, in the base frame."""
        return self.chain.fingertips(pairs.joints - self.backlash * pairs.approach)

    def residuals(self, pairs: Samples) -> np.ndarray:
        """Each reading less its prediction, in the base frame."""
        return carried(self.pose, pairs.positions) - self.tips(pairs)

    def distances(self, pairs: Samples) -> np.ndarray:
        return np.linalg.norm(self.residuals(pairs), axis=1)

    def linearised(self, pairs: Samples, widths: np.ndarray) -> Regression:
        """The regression whose solution is the next set of values."""
        jacobian = self.corrections.jacobian(self.values, pairs, widths > 0)
        return Regression(jacobian, self.residuals(pairs) + jacobian @ self.values)

    def at(self, values: np.ndarray) -> Fit:
        """The fit with other values. Their step of the sensor's pose moves into ``pose``."""
        values = values.copy()
        step = self.corrections.part(values, "pose")
        pose = np.linalg.inv(transforms(step[:3], step[3:])) @ self.pose
        step[:] = 0.0
        return Fit(self.corrections, values, pose)


def settle(fit: Fit, pairs: Samples, widths: np.ndarray, *, adapt: bool = True) -> tuple[Fit, Belief]:
    """Fit the corrections that have a width; the others return to the drawing."""
    fit = fit.at(fit.values * (widths > 0))
    belief = first_belief(fit.distances(pairs), widths)
    for _ in range(MAX_STEPS):
        regression = fit.linearised(pairs, widths)
        for _ in range(3):
            belief = revised(regression, belief, fit.corrections if adapt else None)
        before, equations = fit, regression.equations(belief)
        fit = descend(fit, equations, pairs, belief)
        step = np.abs(regression.jacobian @ (equations.solve().values - before.values)).mean()
        if step < SETTLED * belief.noise or fit is before:
            break
    return fit, belief


def first_belief(distances: np.ndarray, widths: np.ndarray) -> Belief:
    noise = noise_of(distances)
    return Belief(widths, weights_of(distances, noise), noise)


def revised(regression: Regression, belief: Belief, corrections: Corrections | None) -> Belief:
    """Judge the noise and each reading by a fit to the others. Given ``corrections``, resize the priors."""
    found = regression.solve(belief)
    widths = belief.widths if corrections is None else resized(corrections, belief.widths, found)
    return first_belief(regression.left_out(belief, found)[1], widths)


def resized(corrections: Corrections, widths: np.ndarray, found: Posterior) -> np.ndarray:
    """Give each group the width under which the readings are likeliest, by MacKay's fixed point."""
    widths, variances = widths.copy(), (found.root**2).sum(axis=1)
    for group in corrections.groups.values():
        free = group.columns.start + np.flatnonzero(widths[group.columns])
        determined = np.sum(1 - variances[free] / widths[free] ** 2)
        if group.least < group.most and determined > 1e-6:
            usual = corrections.widths[free]
            scale = np.sqrt(np.sum((found.values[free] / usual) ** 2) / determined)
            widths[free] = usual * np.clip(scale, group.least, group.most)
    return widths


def descend(fit: Fit, equations: Equations, pairs: Samples, belief: Belief) -> Fit:
    """One Levenberg-Marquardt step: the least damped that helps, or none."""
    # Far from the answer, the regression's noise is less than the distances that a step really leaves.
    noise = max(belief.noise, noise_of(fit.distances(pairs)))
    free = belief.widths > 0

    def cost(trial: Fit) -> float:
        prior = np.sum((trial.values[free] / belief.widths[free]) ** 2)
        return losses_of(trial.distances(pairs), noise).sum() * (noise / belief.noise) ** 2 + prior

    present = cost(fit)
    for damping in DAMPINGS * (noise / belief.noise) ** 2:
        trial = fit.at(equations.damped(fit.values, damping).solve().values)
        if cost(trial) < present:
            return trial
    return fit


def polish(fit: Fit, pairs: Samples, widths: np.ndarray) -> Fit:
    """Bring a settled fit to rest on any number of pairs, in bounded memory."""
    chunks = [slice(start, start + CHUNK) for start in range(0, len(pairs), CHUNK)]
    for _ in range(2):
        belief = first_belief(fit.distances(pairs), widths)
        shares = [
            fit.linearised(pairs.subset(rows), widths).equations(
                replace(belief, weights=belief.weights[rows])
            )
            for rows in chunks
        ]
        fit = descend(fit, sum(shares[1:], shares[0]), pairs, belief)
    return fit
