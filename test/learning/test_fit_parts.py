"""The fit's mathematics, against finite differences and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from learning_kit import THREE_JOINTS, write_arm
from scipy.spatial.transform import Rotation

from ik_som_ros.calibration.corrections import Corrections
from ik_som_ros.calibration.fitting import Fit
from ik_som_ros.calibration.placement import carried, register
from ik_som_ros.calibration.regression import Belief, Regression
from ik_som_ros.kinematics.sag import sag_angles
from ik_som_ros.samples import Samples

MIMIC = ("revolute", "0.1 0 0", "0 1 0", '<mimic joint="j2" multiplier="-0.5" offset="0.2"/>')
SLIDE = ("prismatic", "0.05 0 0", "1 0 0", "")


@pytest.mark.parametrize("sagging", [False, True])
def test_derivatives_match_finite_differences(tmp_path, sagging):
    chain, random = write_arm(tmp_path / "a.urdf", *THREE_JOINTS, MIMIC, SLIDE), np.random.default_rng(0)
    joints = random.uniform(*chain.span, (20, 4))
    pairs = Samples(chain.joint_names, joints, np.zeros((20, 3)), approach=random.choice([-1, 1], (20, 4)))
    corrections = Corrections(chain, joints)
    values = random.normal(size=len(corrections.widths)) * corrections.widths
    values[corrections.within("servo curves", "smooth residual", "backlash")] = 0.0
    corrections.part(values, "pose")[:] = 0.0
    corrections.part(values, "tilt")[:] *= 20
    corrections.part(values, "compliance")[:] *= 0.01 * sagging
    fit = Fit(corrections, values, np.eye(4))
    jacobian = corrections.jacobian(values, pairs, corrections.widths > 0)
    for column in np.flatnonzero(corrections.widths):
        step = 1e-4 * corrections.widths[column] * np.eye(len(values))[column]
        ahead, behind = (fit.at(values + sign * step) for sign in (1, -1))
        # The readings sit at the origin, where a step of the pose would not show.
        seen = replace(pairs, positions=fit.chain.fingertips(joints))
        slope = (behind.residuals(seen) - ahead.residuals(seen)) / (2 * step[column])
        allowed = (0.01 if sagging else 1e-5) * np.abs(slope).max() + (1e-3 if sagging else 1e-7) * (
            not corrections.within("sag")[column]
        )
        np.testing.assert_allclose(jacobian[..., column], slope, atol=allowed + 1e-9, err_msg=str(column))


def test_closed_form_left_out_errors_match_refitting():
    random = np.random.default_rng(1)
    jacobian, targets = random.normal(size=(12, 3, 9)), random.normal(size=(12, 3))
    belief = Belief(random.uniform(0.2, 2, 9), random.uniform(0.1, 1, 12), 0.7)
    regression = Regression(jacobian, targets)
    errors, _ = regression.left_out(belief, regression.solve(belief))
    for row in range(12):
        scale = np.sqrt(belief.weights * (np.arange(12) != row))[:, None] / belief.noise
        matrix = np.vstack([(jacobian * scale[..., None]).reshape(-1, 9), np.diag(1 / belief.widths)])
        values = np.linalg.lstsq(matrix, np.append(targets * scale, np.zeros(9)), rcond=None)[0]
        assert errors[row] == pytest.approx(np.linalg.norm(targets[row] - jacobian[row] @ values), rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_registration_ignores_a_quarter_of_wild_readings(seed):
    random = np.random.default_rng(seed)
    points = random.normal(0, 0.2, (40, 3))
    readings = Rotation.from_rotvec(random.normal(0, 2, 3)).apply(points) + random.normal(size=3)
    readings[:10] += random.normal(size=(10, 3)) * random.choice([0.1, 1000], (10, 1))
    pose, _ = register(readings, points)
    np.testing.assert_allclose(carried(pose, readings[10:]), points[10:], atol=1e-6)


def test_a_level_link_sags_by_its_compliance_times_its_moment(tmp_path):
    chain = write_arm(tmp_path / "a.urdf", *THREE_JOINTS[:2], tip="0.3 0 0")
    moments = np.array([np.zeros(3), 2 * chain.origins[-1, :3, 3]])
    sags = sag_angles(
        replace(chain, moments=moments, compliance=np.full(2, 0.1)), np.array([[0, 0], [1, 1.0]])
    )
    np.testing.assert_allclose(sags, [[0, 0.06], [0, 0.06 * np.cos(1)]], atol=1e-12)
