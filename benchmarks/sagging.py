"""An arm with a learned model's servo errors and sag, and the same arm by Pinocchio's gravity torques."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pinocchio

from benchmarks.arms import Arm
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import Chain

LARGEST_SAG = np.radians(3)
SERVO_ERRORS = (np.radians(3), 0.03, 0.005, 0.0)  # the largest zero, gain, curvature and cubic term


def sagging(arm: Arm) -> tuple[Chain, Callable[[Array], Array]]:
    """The chain, and its tip poses computed without it. Each link has a unit mass at its far end."""
    model, n = arm.reference.copy(), len(arm.middle)
    model.gravity.linear = np.array([0.0, 0.0, -1.0])
    ends = [*model.jointPlacements[2:], model.frames[model.getFrameId("tip")].placement]
    for j, end in enumerate(ends, 1):
        model.inertias[j] = pinocchio.Inertia(1.0, end.translation, np.zeros((3, 3)))
    data = model.createData()

    def torques(angles: Array) -> Array:
        return np.array([-pinocchio.computeGeneralizedGravity(model, data, q) for q in angles])

    curves = np.array([0, 1, 0, 0]) + np.random.default_rng(0).uniform(-1, 1, (n, 4)) * SERVO_ERRORS
    compliance = LARGEST_SAG / np.abs(torques(arm.postures(200, seed=0))).max()

    def poses(postures: Array) -> Array:
        angles = np.polynomial.polynomial.polyval(postures, curves.T, tensor=False)
        return arm.poses(angles + compliance * torques(angles))

    moments = np.arange(n, 0, -1)[:, None] * arm.chain.origins[1:, :3, 3]
    return replace(arm.chain, curves=curves, moments=moments, compliance=np.full(n, compliance)), poses
