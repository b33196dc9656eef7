"""Pairs from which no arm should be learned, or not as they stand, each with its likely cause."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from ik_som_ros.calibration.corrections import DEGREE
from ik_som_ros.calibration.directions import reversed_joints
from ik_som_ros.calibration.placement import carried, spread
from ik_som_ros.calibration.validation import postures
from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.samples import Samples

LEAST_POSTURES = 6
LEAST_MOVEMENT = 1e-4  # metres or radians
SCALE_TOLERANCE = 2.3  # under an inch for a centimetre
HOPELESS = 0.3  # of the positions' spread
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
            "sensor tracks the fingertip from one place, and give any unit but metres in the header, "
            "as in x_mm"
        )


def _check_directions(pairs: Samples, drawing: Chain) -> None:
    if found := reversed_joints(pairs, drawing):
        first, *others = (" and ".join(names) for names in found)
        verb = "turn" if len(found[0]) > 1 else "turns"
        rivals = f" (or else {', or '.join(others)}: the positions cannot tell which)" if others else ""
        raise InputError(
            f"{first} {verb} the opposite way to the URDF{rivals}, or x, y and z are swapped or mirrored; "
            "check the axes of the measurements, then each joint's direction in the servo map and the URDF"
        )


def check_fit(pairs: Samples, held_out: float, drawn: bool) -> None:
    """Refuse a model that predicts held-out pairs little better than their average does."""
    if held_out > HOPELESS * spread(pairs.positions):
        cure = "the URDF is this arm's" if drawn else "every joint that moves the fingertip has a column"
        raise InputError(
            f"no arm fits these {len(pairs)} pairs: the held-out error is {held_out * 1e3:.1f} mm; check "
            f"that the angles and positions belong together and that {cure}, or record more, further apart"
        )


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
