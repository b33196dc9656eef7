"""What the solver answers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from ik_som_ros.kernels.records import APPROXIMATE, SOLVED, UNCONFIRMED, Array
from ik_som_ros.kinematics.codes import Codes


class Status(str, Enum):
    """In the order of the kernels' outcomes."""

    SOLVED = "solved"
    UNREACHABLE = "unreachable"
    ORIENTATION = "orientation_unreachable"
    OBSTRUCTED = "obstructed"
    WRONG_CODE = "code_unreachable"
    DISCONTINUOUS = "discontinuous"
    APPROXIMATE = "approximate"
    UNCONFIRMED = "unconfirmed"

    def __str__(self) -> str:
        return str(self.value)


_STATUSES = tuple(Status)
_NAMES = np.array([status.value for status in Status])
_USABLE = (SOLVED, APPROXIMATE, UNCONFIRMED)
_MESSAGES = {
    Status.SOLVED: "solved",
    Status.UNREACHABLE: "out of reach: the nearest posture found misses by {miss}",
    Status.ORIENTATION: "the position is in reach, but not this orientation: the nearest misses by {miss}",
    Status.OBSTRUCTED: "every posture found that meets the goal touches an obstacle",
    Status.WRONG_CODE: "in reach, but not with the configuration code asked for",
    Status.DISCONTINUOUS: "in reach, but only by a flip to another branch",
    Status.APPROXIMATE: "approximate: misses by {miss}",
    Status.UNCONFIRMED: "unconfirmed: a one-step estimate, as this model has no kinematics to check it",
}
_NO_PAIR_NEAR = "out of reach, or where no pair was recorded: the lattice's node for it is {miss} away"


@dataclass(frozen=True)
class Context:
    """What a result needs from its model to describe itself."""

    codes: Codes
    size: float  # metres across the workspace
    has_chain: bool


class Result:
    """One answer. It has no ``__init__`` and derives fields when read, as a solve takes about 1 µs."""

    __slots__ = ("_context", "_outcome", "angle_error", "error", "joints", "ok")

    ok: bool  # a forward pass on ``joints`` meets the goal, inside the limits and clear of obstacles
    joints: Array  # the answer, or failing that the nearest posture found
    error: float  # metres from the fingertip, or for an aim from its ray, to the target; NaN if unconfirmed
    angle_error: float  # radians; 0 for a goal with no direction
    _outcome: int
    _context: Context

    @property
    def usable(self) -> bool:
        """Fit to move to: ``ok``, an approximation that was asked for, or a pairs-only model's estimate."""
        return self._outcome in _USABLE

    @property
    def status(self) -> Status:
        return _STATUSES[self._outcome]

    @property
    def code(self) -> int:
        """The configuration code of ``joints``."""
        return int(self._context.codes.code(self.joints)[0])

    @property
    def message(self) -> str:
        if self.ok:
            return _MESSAGES[Status.SOLVED]
        miss = f"{self.error:.4g} m" if self.error >= 1 else f"{self.error * 1e3:.3g} mm"
        miss += f" and {self.angle_error:.3g} rad" if self.angle_error > 0 else ""
        in_mm = self.status is Status.UNREACHABLE and 25 < self.error / self._context.size < 2000
        hint = ". Is the target in millimetres? Use metres" if in_mm else ""
        unknown = self.status is Status.UNREACHABLE and not self._context.has_chain
        return (_NO_PAIR_NEAR if unknown else _MESSAGES[self.status]).format(miss=miss) + hint

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return (
            f"Result(status='{self.status}', joints={self.joints.round(6).tolist()}, error={self.error:.3g})"
        )

    def as_dict(self) -> dict[str, object]:
        """The fields as plain values, fit for JSON."""
        return {
            "ok": self.ok,
            "status": self.status.value,
            "joints": self.joints.tolist(),
            "error": None if math.isnan(self.error) else self.error,
            "angle_error": self.angle_error,
            "code": self.code,
            "message": self.message,
        }


@dataclass(frozen=True, eq=False)
class Batch:
    """The fields of ``Result`` as arrays, a row for each target. ``batch[i]`` is one ``Result``."""

    joints: Array
    _outcomes: Array
    _context: Context

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, index: int) -> Result:
        result = Result()
        outcome, result.error, result.angle_error = self._outcomes[index].tolist()
        result.joints, result._context = self.joints[index], self._context
        result._outcome = int(outcome)
        result.ok = outcome == SOLVED
        return result

    @cached_property
    def ok(self) -> Array:
        return self._outcomes[:, 0] == SOLVED

    @cached_property
    def usable(self) -> Array:
        return np.isin(self._outcomes[:, 0], _USABLE)

    @cached_property
    def status_index(self) -> Array:
        """Each status as its place in ``Status``."""
        return self._outcomes[:, 0].astype(np.uint8)

    @cached_property
    def status(self) -> Array:
        return _NAMES[self.status_index]

    @property
    def error(self) -> Array:
        return self._outcomes[:, 1]

    @property
    def angle_error(self) -> Array:
        return self._outcomes[:, 2]

    @cached_property
    def code(self) -> Array:
        return self._context.codes.code(self.joints)


@dataclass(frozen=True, eq=False)
class Path:
    """One continuous joint path. If it breaks, ``steps`` stops before the point that ``failure`` is about."""

    steps: Batch
    failure: Result | None = None

    @property
    def ok(self) -> bool:
        return self.failure is None

    def __bool__(self) -> bool:
        return self.ok

    @property
    def joints(self) -> Array:
        return self.steps.joints

    @property
    def status(self) -> Status:
        return Status.SOLVED if self.failure is None else self.failure.status

    @property
    def failed_at(self) -> int | None:
        """The index, from 0, of the first point that the longest-lasting branch cannot take."""
        return None if self.ok else len(self.steps)

    @property
    def message(self) -> str:
        return (
            f"the path breaks at point {self.failed_at} (from 0): {self.failure.message}"
            if self.failure is not None
            else "solved"
        )
