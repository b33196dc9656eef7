"""Turn a caller's arguments into what the kernels take, and the kernels' refusals into errors."""

from __future__ import annotations

from operator import length_hint
from typing import Any

import numpy as np

from ik_som_ros.errors import InputError
from ik_som_ros.kernels import forward, records, requests
from ik_som_ros.kernels.records import Array
from ik_som_ros.kinematics.chain import numbers
from ik_som_ros.models.model import Model

MAX_BATCH = 10_000_000
KINDS = {"reach": records.REACH, "along": records.ALONG, "pose": records.POSE, "aim": records.AIM}


def options_of(model: Model, goal: str, seeded: bool, best_effort: bool, follow: bool, refine: bool) -> int:
    if goal not in KINDS:
        raise InputError(f"unknown goal {goal!r}; the goals are {', '.join(KINDS)}")
    if goal != "reach":
        check_finger(model, goal)
        if not refine:
            raise InputError(f"only a reach has an unrefined estimate, not the goal {goal}")
    if follow and not (seeded and refine):
        raise InputError("following needs a seed to follow from, and refinement")
    flags = requests.SEEDED * bool(seeded) | requests.BEST_EFFORT * bool(best_effort)
    return KINDS[goal] | flags | requests.FOLLOW * bool(follow) | requests.RAW * (not refine)


def check_finger(model: Model, goal: str) -> None:
    if model.finger_axis is None:
        cure = "give --finger-axis or a URDF when training" if model.chain else "train with a URDF"
        raise InputError(
            f"the goal {goal} needs the finger's direction, which positions alone do not show; {cure}"
        )


def goal_rows(goal: str, points: Any, direction: Any, orientation: Any, many: bool) -> Array:
    """Rows of x, y, z, then the direction or quaternion that the goal needs. One may serve all points."""
    if (count := length_hint(points)) > MAX_BATCH:
        raise InputError(f"{count} targets are over the limit of {MAX_BATCH}")
    rows = numbers(points, "the targets" if many else "the target")
    rows = rows.reshape(0, 3) if many and rows.shape == (0,) else rows
    if rows.shape[many:] != (3,):
        raise InputError(f"expected {'rows of ' * many}x, y, z, not shape {rows.shape}")
    rows = rows.reshape(-1, 3)
    for name, values, owner, width in (
        ("direction", direction, "along", 3),
        ("orientation", orientation, "pose", 4),
    ):
        if (values is None) == (goal == owner):
            raise InputError(f"the goal {goal} {'needs a' if values is None else 'takes no'} {name}")
        if values is not None:
            rows = np.hstack([rows, per_row(values, f"the {name}", len(rows), width)])
    return rows


def per_row(values: Any, what: str, count: int, width: int) -> Array:
    """A new array of ``count`` rows, from that many or from one for all."""
    given = numbers(values, what)
    if given.shape not in ((width,), (count, width)):
        raise InputError(f"{what} needs {width} values, not {given.size if given.ndim < 2 else given.shape}")
    rows = np.empty((count, width))
    rows[:] = given
    return rows


def into_model_frame(model: Model, rows: Array, frame: str | None) -> Array:
    """Goals given in the model's own frame, or in the frame of the sensor that it learned from."""
    if not frame or frame == model.frame:
        return rows
    sensor = model.learned.sensor_frame if model.learned else ""
    if model.learned is None or frame != sensor:
        known = " and ".join(filter(None, (model.frame, sensor))) or "no frame by name"
        raise InputError(f"unknown frame {frame!r}; this model knows {known}")
    rotation, shift = model.learned.sensor_pose[:3, :3], model.learned.sensor_pose[:3, 3]
    with np.errstate(all="ignore"):
        rows[:, :3] = rows[:, :3] @ rotation.T + shift
        if rows.shape[1] == 6:
            rows[:, 3:] = rows[:, 3:] @ rotation.T
        elif rows.shape[1] == 7:
            x, y, z, w = quaternion_of(rotation)
            rows[:, 3:] = rows[:, 3:] @ np.array(
                [[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]]
            )
    return rows


def quaternion_of(rotation: Array) -> Array:
    """xyzw, (..., 4), for matrices (..., 3, 3)."""
    out = np.empty((*rotation.shape[:-2], 4))
    forward.quaternions(np.array(rotation, float, order="C").reshape(-1, 3, 3), out.reshape(-1, 4))
    return out


def refusal(
    model: Model, outcome: int, goal: Array, seed: Array, tolerances: Any, where: str = ""
) -> InputError:
    """The error for an outcome from ``BAD_POINT`` on."""
    if outcome == records.BAD_POINT:
        cause = (
            f"the target {tuple(goal[:3].tolist())} must be finite and within {records.MAX_COORDINATE:g} m"
        )
    elif outcome == records.BAD_TOLERANCE:
        return InputError(f"a tolerance must be a positive, finite number; got {tolerances}")
    elif outcome == records.BAD_SEED:
        cause = _bad_seed(model, seed)
    elif len(goal) == 6:
        cause = f"the direction {tuple(goal[3:].tolist())} must be finite and not zero"
    else:
        cause = f"the quaternion {tuple(goal[3:].tolist())} (x, y, z, w) must have length 1"
    return InputError(where + cause)


def _bad_seed(model: Model, seed: Array) -> str:
    if not (np.abs(seed) <= records.MAX_ANGLE).all():
        return f"the seed {tuple(seed.tolist())} must be finite and within {records.MAX_ANGLE:g}"
    j = int(np.abs(seed - np.clip(seed, model.lower, model.upper)).argmax())
    hint = ". Is it in degrees? Use radians" * bool(2 * np.pi < np.abs(seed).max() <= 720)
    limits = f"{model.lower[j]:.4g} to {model.upper[j]:.4g}"
    return f"the seed has {model.joint_names[j]} at {seed[j]:g}, far outside its limits of {limits}{hint}"


def tolerances(*given: Any) -> list[float]:
    try:
        return [float(value) for value in given]
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a tolerance must be a positive, finite number; got {given}") from error


def line_points(start: Any, end: Any, step: float) -> Array:
    ends = goal_rows("reach", [start, end], None, None, many=True)
    pieces = np.linalg.norm(ends[1] - ends[0]) / step if step > 0 else np.nan
    if not pieces < MAX_BATCH:
        raise InputError(f"a line needs finite ends, and a positive step that gives under {MAX_BATCH} points")
    return np.linspace(
        ends[0], ends[1], max(int(np.ceil(pieces - 1e-9)), int((ends[0] != ends[1]).any())) + 1
    )
