"""Errors on pairs that played no part in the fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ik_som_ros.calibration.corrections import DEGREE
from ik_som_ros.calibration.regression import Regression
from ik_som_ros.calibration.stages import STAGES, Grown, grow, left_out_errors
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.samples import Samples

FOLDS = 5
CURVE_REPEATS = 6


def postures(pairs: Samples) -> np.ndarray:
    """A number for each pair, shared by pairs that repeat a posture to about a degree."""
    unit = np.where(np.isin(pairs.joint_names, pairs.prismatic), 0.001, DEGREE)
    return np.unique(np.rint(pairs.joints / unit), axis=0, return_inverse=True)[1].ravel()


def held_out_errors(pairs: Samples, drawing: Chain | None) -> np.ndarray:
    """Each pair's distance from a model that was grown without it, outlier weights and stages included.

    Repeats of a posture are held out together, or each would give the other away.
    """
    groups = postures(pairs)
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    errors = np.empty(len(pairs))
    for fold in range(FOLDS):
        fit = grow(pairs.subset(folds != fold), drawing).fit
        errors[folds == fold] = fit.distances(pairs.subset(folds == fold))
    return errors


def stage_errors(grown: Grown, regression: Regression) -> list[float]:
    """The median left-out error as each stage joins the ones kept before it."""
    within, errors = grown.fit.corrections.within, []
    for count, stage in enumerate(STAGES):
        own = (grown.belief.widths if grown.has(stage) else grown.widest) * within(stage)
        belief = replace(grown.belief, widths=own + grown.belief.widths * within(*STAGES[:count]))
        errors.append(float(np.median(left_out_errors(regression, belief))))
    return errors


def learning_curve(grown: Grown, regression: Regression) -> np.ndarray:
    """Rows of (pairs used, median error on the others), with the stages as finally chosen."""
    count, random, curve = len(regression.targets), np.random.default_rng(0), []
    for used in np.unique(np.geomspace(max(count / 16, 4), max(0.8 * count, 4), 6).astype(int)):
        errors = []
        for _ in range(CURVE_REPEATS):
            chosen = random.permutation(count) < used
            values = regression.solve(replace(grown.belief, weights=grown.belief.weights * chosen)).values
            errors.append(np.linalg.norm(regression.targets - regression.jacobian @ values, axis=1)[~chosen])
        curve.append((used, np.median(errors)))
    return np.array(curve)
