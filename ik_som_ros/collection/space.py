"""Where the collector may send the arm."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ik_som_ros.errors import InputError

if TYPE_CHECKING:
    from ik_som_ros.kinematics.obstacles import Clearance
    from ik_som_ros.models.model import Model

Ranges = Mapping[str, tuple[float, float]]

# An arm driven from its drawing misses by 5 to 8% of its length on average, and seldom by twice that.
DRAWN_MARGIN = 0.15
# Pairs in a sensor's frame cannot show the first joint's zero, so some of the miss outlives learning.
LEARNED_MARGIN, HELD_OUT_ERRORS = 0.05, 4
COVERED_SHARE = 0.5
# Soft limits are often set right at a hard stop.
LIMIT_INSET = 0.02


def with_obstacles(model: Model | None) -> Model | None:
    """The model, if poses can be checked against it."""
    return model if model and model.obstacles else None


def margin_for(model: Model, calibration: str) -> float:
    """Metres to keep from obstacles. It is less once the model has learned the whole arm as it now is."""
    chain, learned = model.chain, model.learned
    assert chain is not None
    if learned and learned.study and not learned.study.echo and learned.calibration in ("", calibration):
        lower, upper = chain.span
        if (np.ptp(learned.study.pairs.joints, axis=0) >= COVERED_SHARE * (upper - lower)).all():
            return max(HELD_OUT_ERRORS * learned.held_out_error, LEARNED_MARGIN * chain.length)
    return DRAWN_MARGIN * chain.length


@dataclass(frozen=True, eq=False)
class Space:
    """Bounds on the joints that will be driven and, with a model, the obstacles: widened, and as they are."""

    joint_names: tuple[str, ...]
    lower: np.ndarray
    upper: np.ndarray
    wide: Clearance | None = None
    bare: Clearance | None = None

    def clear(self, poses: np.ndarray) -> np.ndarray:
        """For each pose, whether it keeps the margin."""
        return np.ones(len(poses), bool) if self.wide is None else self.wide.clear(poses)

    def allows(self, start: np.ndarray, end: np.ndarray) -> bool:
        """Whether the straight move keeps the margin. One from within it, as from park, must lead out."""
        if self.wide is None or self.bare is None:
            return True
        path = np.array([start, end])
        starts_clear, ends_clear = self.wide.clear(path)
        if not ends_clear or self.wide.objection(path):
            return False
        return bool(starts_clear or not self.bare.blocked_along(path))


def read_ranges(names: Sequence[str], lower: Sequence[float], upper: Sequence[float]) -> Ranges:
    """Check the ranges that a user gave."""
    if not len(names) == len(set(names)) == len(lower) == len(upper):
        raise InputError("ranges need each joint named once, with one lower and one upper bound")
    for name, low, high in zip(names, lower, upper, strict=True):
        if not -np.inf < low <= high < np.inf:
            raise InputError(f"the range of {name}, {low:g} to {high:g}, is not a range")
    return dict(zip(names, zip(lower, upper, strict=True), strict=True))


def safe_space(limits: Ranges, ranges: Ranges, model: Model | None, calibration: str) -> Space:
    """Combine the driver's soft ``limits``, the user's ``ranges`` and the model's limits and obstacles."""
    checked = with_obstacles(model)
    if not (checked or ranges):
        lack = "no model is loaded" if model is None else "the model has no obstacles"
        raise InputError(
            f"{lack}, so no pose is known to be safe; give the goal ranges (joint_names, lower, upper) "
            "or taught_poses, or load a model trained from a URDF with obstacles"
        )
    names = checked.joint_names if checked else tuple(name for name in limits if name in ranges)
    for name in (*ranges, *names):
        if name not in limits or name not in names:
            known = ", ".join(names if name in limits else limits)
            raise InputError(f"cannot drive the joint {name!r}; the joints are {known}")
    lower, upper = np.array([_bounds(name, limits[name], ranges.get(name), checked) for name in names]).T
    if checked is None:
        return Space(names, lower, upper)
    from ik_som_ros.kinematics.obstacles import Clearance  # Here, as it loads the compiler.

    assert checked.chain is not None
    wide = Clearance(checked.chain, checked.obstacles, margin_for(checked, calibration))
    return Space(names, lower, upper, wide, Clearance(checked.chain, checked.obstacles))


def _bounds(
    name: str, limits: tuple[float, float], given: tuple[float, float] | None, model: Model | None
) -> tuple[float, float]:
    low, high = limits
    if given:
        if given[0] < low - 1e-3 or given[1] > high + 1e-3:
            hint = "; that looks like degrees, not radians" if max(map(abs, given)) > 2 * np.pi else ""
            raise InputError(
                f"{name} from {given[0]:g} to {given[1]:g} is past its limits, {low:.3f} to {high:.3f}{hint}"
            )
        return float(np.clip(given[0], low, high)), float(np.clip(given[1], low, high))
    assert model is not None
    joint = model.joint_names.index(name)
    low, high = max(low, model.lower[joint]), min(high, model.upper[joint])
    if low > high:
        raise InputError(f"the model and the servo map have no angle of {name} in common")
    inset = LIMIT_INSET * (high - low)
    return low + inset, high - inset
