"""Joint/fingertip pairs in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ik_som_ros.errors import InputError

MIN_JOINTS, MAX_JOINTS = 2, 12
OTHER_COLUMNS = ("x", "y", "z", "frame", "time", "measured", "calibration")


class Pair(NamedTuple):
    """One pair as it is recorded. The fields mean what they do in ``Samples``."""

    joint_names: tuple[str, ...]
    joints: Sequence[float]
    position: Sequence[float]
    frame: str
    time: float
    approach: Sequence[int]
    measured: bool
    calibration: str


def _unknown() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class Samples:
    """N pairs from one arm, in one frame, under one servo calibration. Arrays left out are filled in.

    joints: (N, n) radians, or metres for a prismatic joint. positions: (N, 3) metres.
    frame: the frame of the positions, or "" if none is named.
    times: (N,) seconds, NaN where unknown.
    approach: (N, n); +1 where a joint last moved upwards, -1 downwards, 0 where unknown.
    measured: (N,); true where the angles are known to be measured, not only commanded.
    calibration: the servo calibration's fingerprint, or "" if unknown.
    prismatic: the joints that are known to slide.
    lines: (N,) each pair's line in its file, for messages.
    """

    joint_names: tuple[str, ...]
    joints: np.ndarray
    positions: np.ndarray
    frame: str = ""
    times: np.ndarray = field(default_factory=_unknown)
    approach: np.ndarray = field(default_factory=_unknown)
    measured: np.ndarray = field(default_factory=_unknown)
    calibration: str = ""
    prismatic: tuple[str, ...] = ()
    lines: np.ndarray = field(default_factory=_unknown)

    def __post_init__(self) -> None:
        object.__setattr__(self, "joint_names", tuple(self.joint_names))
        check_joint_names(self.joint_names)
        count, width = len(self.joints), len(self.joint_names)
        self._fix("joints", float, (count, width))
        self._fix("positions", float, (count, 3))
        self._fix("times", float, (count,), np.nan)
        self._fix("approach", np.int8, (count, width), 0)
        self._fix("measured", bool, (count,), False)
        self._fix("lines", int, (count,), np.arange(count) + 2)
        if not (np.isfinite(self.joints).all() and np.isfinite(self.positions).all()):
            raise InputError("pairs must have finite joints and positions")

    def _fix(self, name: str, dtype: type, shape: tuple[int, ...], default: Any = None) -> None:
        array: np.ndarray = np.asarray(getattr(self, name), dtype)
        if default is not None and (array.size == 0 or array.ndim == 0):
            array = np.full(shape, array if array.size else default, dtype)
        if array.shape != shape:
            raise InputError(f"the pairs' {name} have shape {array.shape}, not {shape}")
        object.__setattr__(self, name, np.ascontiguousarray(array))

    def __len__(self) -> int:
        return len(self.joints)

    def __iter__(self) -> Iterator[Pair]:
        arrays = self.joints, self.positions, self.times, self.approach, self.measured
        for joints, position, time, approach, measured in zip(*(a.tolist() for a in arrays), strict=True):
            yield Pair(
                self.joint_names, joints, position, self.frame, time, approach, measured, self.calibration
            )

    def subset(self, rows: Any) -> Samples:
        """The pairs that a slice, a mask or an array of indices picks."""
        arrays = ("joints", "positions", "times", "approach", "measured", "lines")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})


def check_joint_names(names: tuple[str, ...]) -> None:
    """Refuse too few, too many or repeated joints, and any that a pairs file could not tell from the rest."""
    if not MIN_JOINTS <= len(names) <= MAX_JOINTS:
        listed = ", ".join(map(repr, names[:30])) or "none"
        raise InputError(f"pairs need {MIN_JOINTS} to {MAX_JOINTS} joints, not {len(names)} ({listed})")
    if len(set(names)) < len(names):
        raise InputError(f"joint {max(names, key=names.count)!r} is named twice")
    for name in (name for name in names if name in OTHER_COLUMNS):
        raise InputError(f"the joint {name!r} has the name of another column of a pairs file; rename it")
