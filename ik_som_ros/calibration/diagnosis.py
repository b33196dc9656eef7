"""Pairs from which no arm should be learned, or not as they stand, each with its likely cause."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from ik_som_ros.calibration.corrections import DEGREE
from ik_som_ros.calibration.placement import carried, register, spread
from ik_som_ros.calibration.validation import postures
from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.samples import Samples

LEAST_POSTURES = 6
LEAST_MOVEMENT = 1e-4  # metres or radians
SCALE_TOLERANCE = 2.3  # under an inch for a centimetre
HOPELESS = 0.3  # of the positions' spread
LEAST_RUN, MOVED = 8, 2.0  # pairs in a row that a new place of the sensor must fit this many times better
EXACT = 1e-5  # metres: no sensor agrees with a drawing this well
ROUNDING = 1e-4  # metres: the coarsest last digit at which a computed position still gives itself away


def check_pairs(pairs: Samples, drawing: Chain | None) -> None:
    """Refuse pairs that stand still or are too few, and those that cannot be of the drawn arm."""
    n, count = len(pairs.joint_names), len(np.unique(postures(pairs))) if len(pairs) else 0
    if len(pairs) > 1 and np.ptp(pairs.joints, axis=0).max() < LEAST_MOVEMENT:
        raise InputError(f"no joint moves in these {len(pairs)} pairs; move the arm between readings")
    if len(pairs) > 1 and np.ptp(pairs.positions, axis=0).max() < LEAST_MOVEMENT:
        raise InputError(
            f"the fingertip never moves in these {len(pairs)} pairs; check what the sensor tracks"
        )
    least = LEAST_POSTURES if drawing else 4 * n + 4
    if count < least:
        other = "" if drawing else ", or give a URDF"
        raise InputError(
            f"{count} different postures are too few: record at least {least}, and about {30 * n} for full "
            f"accuracy, moving each of {', '.join(pairs.joint_names)}{other}"
        )
    if drawing:
        _check_scale(pairs, drawing)
        _check_directions(pairs, drawing)
    elif pairs.prismatic:
        raise InputError(
            f"{', '.join(pairs.prismatic)} slides, and only turning joints are found without a URDF"
        )


def _check_scale(pairs: Samples, drawing: Chain) -> None:
    drawn, measured = spread(drawing.fingertips(pairs.joints)), spread(pairs.positions)
    if drawn > 0.02 * drawing.length and not 1 / SCALE_TOLERANCE < measured / drawn < SCALE_TOLERANCE:
        raise InputError(
            f"the fingertip moves {measured / drawn:.3g} times as far as the URDF says; check that the "
            "sensor tracks the fingertip, and give any unit but metres in the header, as in x_mm"
        )


def _check_directions(pairs: Samples, drawing: Chain) -> None:
    """A servo that turns backwards is a fault of the servo map, to be cured there and not learned."""

    def error(joints: np.ndarray) -> float:
        return float(np.median(register(pairs.positions, drawing.fingertips(joints))[1]))

    plain = error(pairs.joints)
    if len(pairs) < 2 * LEAST_POSTURES or plain < 0.05 * drawing.length:
        return
    middle, flips = np.mean(drawing.span, axis=0), np.eye(len(drawing.joint_names), dtype=bool)
    errors = [
        min(error(np.where(f, 2 * about - pairs.joints, pairs.joints)) for about in (0, middle))
        for f in flips
    ]
    if min(errors) < plain / 2:
        name = drawing.joint_names[int(np.argmin(errors))]
        raise InputError(
            f"{name} turns the opposite way to the URDF, or x, y and z are swapped or mirrored; "
            "check the axes of the measurements, then the joint's direction in the servo map and the URDF"
        )


def check_fit(pairs: Samples, held_out: float, drawn: bool) -> None:
    """Refuse a model that predicts held-out pairs little better than their average does."""
    if held_out > HOPELESS * spread(pairs.positions):
        cure = "the URDF is this arm's" if drawn else "every joint that moves the fingertip has a column"
        raise InputError(
            f"no arm fits these {len(pairs)} pairs: the held-out error is {held_out * 1e3:.1f} mm; check "
            f"that the angles and positions belong together and that {cure}, or record more, further apart"
        )


def sensor_moved(readings: np.ndarray, residuals: np.ndarray) -> int | None:
    """The first row after a move of the sensor, if the pairs to one side fit far better from another place.

    The residuals' directions, summed along the file, stray furthest from a straight line at such a move.
    """
    count = len(readings)
    if count < 2 * LEAST_RUN:
        return None
    distances = np.linalg.norm(residuals, axis=1)
    steps = residuals / np.maximum(distances, max(3 * np.median(distances), EXACT))[:, None]
    drift = np.linalg.norm(np.cumsum(steps - steps.mean(axis=0), axis=0), axis=1)
    row = LEAST_RUN + int(drift[LEAST_RUN - 1 : count - LEAST_RUN].argmax())
    for side in (slice(row), slice(row, None)):
        left = np.median(register(readings[side], readings[side] - residuals[side])[1])
        if np.median(distances[side]) > max(MOVED * left, LEAST_MOVEMENT):
            return row
    return None


def is_echo(pairs: Samples, drawing_errors: np.ndarray) -> bool:
    """Whether the positions were computed from the drawing, as a frame from robot_state_publisher is."""
    rounded = np.allclose(pairs.positions, np.round(pairs.positions / ROUNDING) * ROUNDING, rtol=0, atol=1e-9)
    return bool(np.median(drawing_errors) < (ROUNDING if rounded else EXACT))


def is_base(pose: np.ndarray, drawing: Chain) -> bool:
    """Whether a frame is the drawing's base, as nearly as an arm is mounted by hand."""
    mount = drawing.origins[0, :3, 3]
    shift = np.linalg.norm(carried(pose, mount) - mount)
    return bool(
        shift < 0.15 * drawing.length and Rotation.from_matrix(pose[:3, :3]).magnitude() < 20 * DEGREE
    )
