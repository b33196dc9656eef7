"""Pairing resting joints with the fingertip's resting position. Live and bag recording both use this."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ik_som_ros.collection import tally as why
from ik_som_ros.collection.averaging import MIN_READINGS, Average, last_rest, median
from ik_som_ros.collection.clocks import Timeline
from ik_som_ros.collection.joints import JointWatch, Rest
from ik_som_ros.collection.readings import Readings
from ik_som_ros.collection.settings import PairingSettings
from ik_som_ros.samples import Pair

# A listener averages this long past the longest lag before it decides on a rest that goes on.
AVERAGE_S, RETRY_S, EAGER_RETRY_S = 0.75, 0.5, 0.03
LONGEST_WINDOW_S = 10.0
SERVO_LAG_S = 0.1
ARRIVAL_S, DISTINCT_RADII = 0.6, 3
FROZEN_S, NOISY_M = 0.25, 2e-5
CLEAR_MOVE_RAD = 0.05

# The states of DriverStatus, which a bag is read without.
DISABLED, ENABLED = 1, 2


@dataclass(frozen=True)
class _Found:
    """A rest that passed every check."""

    rest: Rest
    joints: tuple[float, ...]
    average: Average


class Pairer:
    """Feed it both streams. Each rest of the arm gives one pair to ``keep``, or one rejection in ``tally``.

    ``keep`` returns whether it stored the pair. With ``eager`` set, a rest is decided as soon as the data
    allow; otherwise it is averaged for longer. Times are seconds, and a stamp of zero means none.
    """

    def __init__(
        self,
        keep: Callable[[Pair], bool],
        settings: PairingSettings | None = None,
        joint_names: Sequence[str] = (),
        frame: str | None = None,
    ) -> None:
        self.settings = settings or PairingSettings()
        self.tally = why.Tally()
        timeline = Timeline(self.tally)
        self.joints = JointWatch(joint_names, self.settings, self.tally, timeline, self._leave)
        self.readings = Readings(self.tally, timeline, frame)
        self.eager = False
        self.paused = False
        self._keep = keep
        self._trusted = True
        self._servos: tuple[bool, str] | None = None
        self._found: _Found | None = None
        self._previous: Rest | None = None
        self._patience = self.settings.max_lag + self.settings.still_time + AVERAGE_S
        self._tried = -math.inf

    def add_joints(
        self, names: Sequence[str], positions: Sequence[float], stamp: float, received: float
    ) -> None:
        """Take a joint state. Fingertip readings go to ``readings.add``."""
        joints = self.joints
        joints.add(names, positions, stamp, received)
        rest = joints.rest
        if rest is None or rest.decided or self.paused:
            return
        wait = self.settings.still_time if self.eager else self._patience
        if joints.now >= rest.start + wait and abs(joints.now - self._tried) >= (
            EAGER_RETRY_S if self.eager else RETRY_S
        ):
            self._tried = joints.now
            self._try(rest)

    def set_driver(self, state: int, measured: bool, calibration: str) -> None:
        """Take the driver's status. The angles of a driver at fault say nothing about the arm."""
        trusted, servos = state in (DISABLED, ENABLED), (measured, calibration)
        if trusted != self._trusted or self._servos not in (None, servos):
            # A fault is noticed only after the arm has begun to drop, so it spoils the rest that it ends.
            self._trusted &= trusted
            self.joints.end_rest()
        self._trusted, self._servos = trusted, servos

    def decide(self) -> None:
        """Keep or reject the present rest now, as when the data end."""
        rest = self.joints.rest
        if rest:
            self._decide(rest)

    def _decide(self, rest: Rest) -> None:
        if rest.decided or self.paused or rest.end - rest.start < self.settings.still_time:
            return
        if reason := self._try(rest):
            self.tally.rejected[reason] += 1
            rest.decided = True

    def _leave(self, rest: Rest) -> None:
        self._decide(rest)
        self._previous = rest

    def _try(self, rest: Rest) -> str | None:
        """Keep the rest if it is good. If not, say why."""
        average = self._average(rest)
        if isinstance(average, str):
            return average
        history = rest.history[min(bisect_left(rest.history, (average.first,)), len(rest.history) - 1) :]
        joints = history[-1][1]
        if any(values is not joints for _, values in history):
            joints = tuple(median(np.array([values for _, values in history])).tolist())
        if doubt := self._doubt(rest, joints, average):
            return doubt
        rest.decided = True
        repeated = self._is_repeat(rest, joints)
        self._found = _Found(rest, joints, average)
        if not repeated:
            self._record(rest, joints, average)
        return None

    def _average(self, rest: Rest) -> Average | str:
        if not self._trusted:
            return why.NOT_DRIVEN
        if self.joints.in_conflict():
            return why.CONFLICT
        end = min(rest.end, self.joints.known_until())
        if end < rest.start + self.settings.still_time:
            return why.STALE_JOINTS
        longest = LONGEST_WINDOW_S + self.settings.still_time
        readings = self.readings.between(max(rest.start, end - longest), end)
        if len(readings) < MIN_READINGS:
            return why.FEW_READINGS if len(readings) else why.NO_FINGERTIP
        return last_rest(readings, self.settings, rest.start + self.settings.max_lag) or why.UNSETTLED

    def _doubt(self, rest: Rest, joints: tuple[float, ...], average: Average) -> str | None:
        """Why a resting fingertip may not be the one that belongs to these joints."""
        kept = self._found
        if average.noise == 0 and any(rest.approach):
            was_noisy = kept and kept.average.noise > NOISY_M
            if was_noisy or self.readings.changed_at < rest.start - FROZEN_S:
                return why.FROZEN
        if kept and math.dist(average.position, kept.average.position) < average.radius:
            moved = [abs(a - b) > CLEAR_MOVE_RAD for a, b in zip(joints, kept.joints, strict=False)]
            # One joint may well turn about the fingertip. Several hardly do.
            if sum(moved) > 1:
                return why.NOT_FOLLOWING
        lag = self.readings.hidden_lag(self.settings.max_lag)
        if average.last >= rest.start + lag + SERVO_LAG_S:
            return None
        return None if self._left_previous(rest, average, lag) and self._arrived(average) else why.TOO_BRIEF

    def _left_previous(self, rest: Rest, average: Average, lag: float) -> bool:
        """Whether a lagging sensor can no longer be showing an earlier rest."""
        previous, found = self._previous, self._found
        left = self.joints.heard_since
        if previous and left <= previous.start <= rest.start:
            left = previous.end
            if found and found.rest is previous and _distinct(found.average.position, average):
                return True
        return average.last > left + lag

    def _arrived(self, average: Average) -> bool:
        """Whether the fingertip was seen to come from elsewhere and stop. If not, it may be creeping."""
        before = self.readings.between(average.start - ARRIVAL_S, average.start, first=5)
        return len(before) >= 3 and _distinct(median(before[:, 1:]).tolist(), average)

    def _is_repeat(self, rest: Rest, joints: tuple[float, ...]) -> bool:
        """Whether this is the last kept rest again, interrupted only by an encoder's noise."""
        found = self._found
        if (
            found is None
            or found.rest is not self._previous
            or not 0 <= rest.start - found.rest.end < RETRY_S
        ):
            return False
        tolerance = self.settings.joint_tolerance
        return all(abs(a - b) <= tolerance for a, b in zip(joints, found.joints, strict=False))

    def _record(self, rest: Rest, joints: tuple[float, ...], average: Average) -> None:
        measured, calibration = self._servos or (False, "")
        frame, time = self.readings.frame or "", (average.first + average.last) / 2
        names, angles, approach = (
            self.joints.names,
            self.joints.by_name(joints),
            self.joints.by_name(rest.approach),
        )
        pair = Pair(names, angles, average.position, frame, time, approach, measured, calibration)
        self.tally.skipped[why.WILD_READING] += average.wild
        if self._keep(pair):
            self.tally.kept += 1
        else:
            self.tally.rejected[why.NOT_WRITTEN] += 1


def _distinct(position: Sequence[float], average: Average) -> bool:
    return math.dist(position, average.position) > DISTINCT_RADII * average.radius
