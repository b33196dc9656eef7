"""What was learned about an arm, in plain words."""

from __future__ import annotations

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval

from ik_som_ros.calibration.coverage import amount
from ik_som_ros.calibration.regression import MEDIAN_DISTANCE
from ik_som_ros.errors import ModelError
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.kinematics.sag import sag_angles
from ik_som_ros.models.learned import Learned, Study
from ik_som_ros.models.model import Model

LEAST_ANGLE, LEAST_LENGTH, LEAST_GAIN = np.radians(0.05), 1e-4, 0.001  # smaller findings go unmentioned
WORTH_MORE_PAIRS = 0.12  # of the held-out error


def learned_parts(model: Model) -> tuple[Chain, Learned, Study]:
    if not (model.chain and model.learned and model.learned.study):
        raise ModelError("only a model whose kinematics were learned from pairs has findings to report")
    return model.chain, model.learned, model.learned.study


def joint_findings(model: Model) -> dict[str, list[str]]:
    """For each moving joint, from base to tip, how it differs from the drawing or where it was found."""
    chain, learned, study = learned_parts(model)
    sags, findings = np.abs(sag_angles(chain, study.pairs.joints)).max(axis=0), {}
    for a, (name, j) in enumerate(zip(chain.axis_names, chain.variables, strict=True)):
        found = _mounting(chain, model.drawing, a) + _servo(chain, model.drawing, a, study.pairs.joints[:, j])
        if sags[a] > LEAST_ANGLE:
            found.append(f"sags by up to {amount(sags[a], False, 1)} under the arm's weight")
        if _notable(play := 2 * learned.backlash[j], chain.sliding[j]):
            found.append(f"has {amount(play, chain.sliding[j], 2)} of play")
        findings[name] = found or ["as drawn, as far as the pairs show"]
    return findings


def arm_findings(model: Model) -> list[str]:
    """The frame, the fingertip and the sensor."""
    chain, learned, _ = learned_parts(model)
    lines = [f"the model answers in {model.frame or 'the frame of the x, y, z of its pairs'}"]
    if learned.sensor_frame:
        lines.append(f"the origin of {learned.sensor_frame} is at {_vector(learned.sensor_pose[:3, 3], 3)} m")
    if model.drawing:
        offset = np.linalg.norm(chain.origins[-1, :3, 3] - model.drawing.origins[-1, :3, 3])
        lines.append(f"the measured fingertip is {offset * 1e3:.1f} mm from the URDF's {chain.tip_frame}")
    return lines


def outlook(study: Study) -> str:
    """Whether more pairs would help: they remove the error of the fit, but not the noise."""
    error = [stage.error for stage in study.stages if stage.kept][-1]
    room = max(1 - MEDIAN_DISTANCE * study.noise / max(error, 1e-12), 0.0)
    if room > WORTH_MORE_PAIRS:
        return f"more pairs would help: they could lower the held-out error by about {room:.0%}"
    return (
        f"more pairs would help little: what is left, {study.noise * 1e3:.2f} mm an axis, is the sensor's "
        "noise, the servos' scatter, or an effect that the model lacks"
    )


def _notable(value: float, sliding: bool) -> bool:
    return bool(abs(value) > (LEAST_LENGTH if sliding else LEAST_ANGLE))


def _vector(values: np.ndarray, digits: int) -> str:
    return f"({', '.join(f'{value:.{digits}f}' for value in values.round(digits) + 0.0)})"


def _mounting(chain: Chain, drawing: Chain | None, a: int) -> list[str]:
    if drawing is None:
        frame = chain.frames(np.zeros(len(chain.joint_names)))[a]
        return [
            f"with all at zero, turns about {_vector(frame[:3, 2], 2)} through {_vector(frame[:3, 3], 3)} m"
        ]
    if a == 0:  # The first joint's place is what defines the base.
        return []
    change = np.linalg.inv(drawing.origins[a]) @ chain.origins[a]
    shift, tilt = np.linalg.norm(change[:3, 3]), np.arccos(min(change[2, 2], 1.0))
    if shift < LEAST_LENGTH and tilt < LEAST_ANGLE:
        return []
    return [f"sits {shift * 1e3:.1f} mm and {amount(tilt, False, 1)} from its drawn place"]


def _servo(chain: Chain, drawing: Chain | None, a: int, sampled: np.ndarray) -> list[str]:
    """The servo's error over the sampled travel: an offset, a slope, and what a straight line leaves."""
    ideal, sliding = drawing.curves[a] if drawing else np.array([0.0, 1.0, 0.0, 0.0]), chain.prismatic[a]
    steps = np.linspace(-0.5, 0.5, 21) * max(np.ptp(sampled), 1e-3)
    errors = polyval((sampled.min() + sampled.max()) / 2 + steps, chain.curves[a] - ideal)
    line = polyfit(steps, errors, 1)
    zero, gain, bow = errors[10], line[1] / (ideal[1] or 1.0), np.abs(errors - polyval(steps, line)).max()
    found = []
    if drawing and _notable(zero, sliding):
        found.append(f"stands {amount(abs(zero), sliding, 1)} {'high' if zero > 0 else 'low'} in mid-travel")
    if abs(gain) > LEAST_GAIN:
        found.append(f"moves {abs(gain):.1%} {'more' if gain > 0 else 'less'} than commanded")
    if _notable(bow, sliding):
        found.append(f"strays up to {amount(bow, sliding, 1)} from a straight response")
    return found
