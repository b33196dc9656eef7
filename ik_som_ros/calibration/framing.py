"""Turn a fit into the chain that is served: in the right frame, within the right limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ik_som_ros.calibration.corrections import DEGREE, barely_moved, transforms
from ik_som_ros.calibration.diagnosis import is_base
from ik_som_ros.calibration.fitting import Fit
from ik_som_ros.calibration.stages import Grown
from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.chain import Chain
from ik_som_ros.kinematics.obstacles import Obstacles
from ik_som_ros.samples import Samples

LEVEL = 1 * DEGREE  # how nearly a base is level, and sag shows it
MOUNTED_ASKEW = 12 * DEGREE  # a lean beyond this is the base's own

Limits = Mapping[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Framed:
    """A learned arm in the frame that it answers in, and the sensor that watches it, if that has another."""

    chain: Chain
    obstacles: Obstacles | None = None
    sensor_frame: str = ""
    sensor_pose: np.ndarray = field(default_factory=lambda: np.eye(4))


def within(drawing: Chain, limits: Limits) -> Chain:
    """The drawing, kept to what both it and ``limits`` allow."""
    low, high = _bounds(drawing.joint_names, limits)
    lower, upper = np.maximum(drawing.lower, low), np.minimum(drawing.upper, high)
    for name in np.array(drawing.joint_names)[lower > upper]:
        raise InputError(f"the servo map and the URDF allow {name} no angle in common")
    return replace(drawing, lower=lower, upper=upper)


def _bounds(joint_names: tuple[str, ...], limits: Limits) -> np.ndarray:
    if missing := [name for name in joint_names if name not in limits]:
        raise InputError(f"the servo map lacks {', '.join(missing)}; it has {', '.join(limits)}")
    return np.array([limits[name] for name in joint_names], float).T


def drawn_arm(grown: Grown, pairs: Samples, obstacles: Obstacles | None) -> Framed:
    """An arm with a URDF answers in its base, unless its pairs name no frame: then it answers in theirs."""
    fit = grown.fit
    drawing, chain = fit.corrections.drawing, _one_turn(fit.chain, pairs)
    if pairs.frame not in ("", drawing.base_frame):
        turn = _levelling(grown)
        return Framed(_moved(chain, turn), obstacles, pairs.frame, turn @ fit.pose)
    if pairs.frame and not is_base(fit.pose, drawing):
        raise InputError(
            f"the pairs claim to be in {pairs.frame}, but the arm stands elsewhere in their frame; "
            "name the sensor's own frame in their frame column"
        )
    base = np.linalg.inv(fit.pose)
    chain = replace(_moved(chain, base), base_frame=pairs.frame)
    return Framed(chain, obstacles.moved(base) if obstacles and not pairs.frame else obstacles)


def _moved(chain: Chain, pose: np.ndarray) -> Chain:
    origins = np.concatenate([pose @ chain.origins[:1], chain.origins[1:]])
    return replace(chain, origins=origins, gravity=pose[:3, :3] @ chain.gravity)


def _levelling(grown: Grown) -> np.ndarray:
    """The likeliest turn of the whole arm on its first joint, given that the base stands about level.

    Positions alone cannot tell such a turn from one of the sensor, but sag shows which way is down.
    """
    fit, corrections = grown.fit, grown.fit.corrections
    down, mount = corrections.drawing.gravity, fit.chain.origins[0]
    lean = np.cross(fit.chain.gravity, down)
    if np.linalg.norm(lean) > MOUNTED_ASKEW:
        return np.eye(4)
    tilt, zero = (corrections.part(grown.belief.widths, name)[0] for name in ("tilt", "zero"))
    usual = mount[:3, :3] * np.array([tilt, tilt, zero * ~fit.chain.prismatic[0]])
    prior, seen = usual @ usual.T, np.eye(3) - np.outer(down, down)
    turn = transforms(np.zeros(3), prior @ np.linalg.solve(seen @ prior @ seen + LEVEL**2 * np.eye(3), lean))
    turn[:3, 3] = mount[:3, 3] - turn[:3, :3] @ mount[:3, 3]
    return turn


def _one_turn(chain: Chain, pairs: Samples) -> Chain:
    """A continuous joint with a servo curve no longer repeats, so it keeps to the turn around its pairs."""
    low, high = pairs.joints.min(axis=0), pairs.joints.max(axis=0)
    spare = np.maximum(np.pi - (high - low) / 2, 0.0)
    cut = np.isinf(chain.lower) & ~chain.wraps
    return replace(
        chain, lower=np.where(cut, low - spare, chain.lower), upper=np.where(cut, high + spare, chain.upper)
    )


def found_arm(fit: Fit, pairs: Samples, limits: Limits | None) -> Framed:
    """An arm with no URDF answers in the pairs' frame. With all joints at zero, its tip is square to that."""
    covered = np.array([pairs.joints.min(axis=0), pairs.joints.max(axis=0)])
    allowed = covered if limits is None else _bounds(pairs.joint_names, limits)
    # The axis of a joint that stood still is unknown, so it may not move whatever its servo allows.
    lower, upper = np.where(barely_moved(fit.chain, pairs.joints), np.clip(covered, *allowed), allowed)
    origins = fit.chain.origins.copy()
    origins[-1, :3, :3] = origins[-1, :3, :3] @ fit.chain.frames(np.zeros(len(lower)))[-1, :3, :3].T
    return Framed(replace(fit.chain, origins=origins, lower=lower, upper=upper))


def check_finger(chain: Chain, pairs: Samples) -> None:
    """With no URDF, a joint that leaves the fingertip in place turns the finger in an unknown way."""
    frames = chain.frames(pairs.joints[:200])
    levers = np.cross(frames[:, :-1, :3, 2], frames[:, -1:, :3, 3] - frames[:, :-1, :3, 3])
    hidden = np.linalg.norm(levers, axis=2).max(axis=0) < 0.02 * chain.length
    for name in np.array(chain.axis_names)[hidden & ~barely_moved(chain, pairs.joints)[chain.variables]]:
        raise InputError(
            f"{name} hardly moves the measured point, so how it turns the finger is unknown; "
            "leave out the finger axis, or give a URDF"
        )
