"""One servo's calibration, and the set of them that makes an arm.

A *pulse* is what a controller is told: microseconds for a PWM servo, encoder counts for a bus servo.
"""

from __future__ import annotations

import hashlib
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ik_som_ros.errors import InputError
from ik_som_ros.hardware.wirings import WIRINGS, Wiring

MAX_SERVOS = 16
ROUNDING = 1e-4  # rad: a limit written to four decimals in a URDF still equals its value in degrees


def _along(xs: Sequence[float], ys: Sequence[float], x: float) -> float:
    """The polyline through (xs, ys) at x, continued straight past its ends. xs ascends."""
    i = min(max(bisect_right(xs, x), 1), len(xs) - 1)
    return ys[i - 1] + (ys[i] - ys[i - 1]) * (x - xs[i - 1]) / (xs[i] - xs[i - 1])


@dataclass(frozen=True)
class Servo:
    """One joint: its channel, known angles with their pulses, soft limits and park angle, in radians."""

    name: str
    channel: int
    angles: tuple[float, ...]
    pulses: tuple[float, ...]
    lower: float
    upper: float
    park: float
    max_speed: float = math.radians(60)
    max_acceleration: float = math.radians(180)

    def __post_init__(self) -> None:
        steps = [b - a for a, b in pairwise(self.pulses)]
        if not steps or any(b <= a for a, b in pairwise(self.angles)):
            raise InputError(f"{self.name}: needs two or more different known angles")
        if not (min(steps) > 0 or max(steps) < 0):
            raise InputError(f"{self.name}: the pulses must only rise or only fall as the angle rises")
        # Radians typed as degrees would sweep the servo's whole travel within a few "degrees", at a stroke.
        if (per_degree := abs(sum(steps)) / math.degrees(self.angles[-1] - self.angles[0])) > 200:
            raise InputError(
                f"{self.name}: the pulse changes by {per_degree:.0f} a degree, where a servo needs about 10; "
                "give the angles in degrees, not radians"
            )
        if not self.lower < self.upper:
            raise InputError(f"{self.name}: the lower limit must be below the upper limit")
        if not self.lower <= self.park <= self.upper:
            raise InputError(f"{self.name}: the park angle must lie between the limits")
        if not (self.max_speed > 0 and self.max_acceleration > 0):
            raise InputError(f"{self.name}: speed and acceleration limits must be above zero")

    @property
    def reversed(self) -> bool:
        """Whether a longer pulse gives a smaller angle."""
        return self.pulses[-1] < self.pulses[0]

    @property
    def pulse_limits(self) -> tuple[int, int]:
        low, high = sorted((self.pulse(self.lower), self.pulse(self.upper)))
        return round(low), round(high)

    def pulse(self, angle: float) -> float:
        return _along(self.angles, self.pulses, angle)

    def angle(self, pulse: float) -> float:
        order = -1 if self.reversed else 1
        return _along(self.pulses[::order], self.angles[::order], pulse)


@dataclass(frozen=True)
class ServoMap:
    """A controller and the servos on it. Arrays are in the order of ``joint_names``."""

    controller: str
    servos: tuple[Servo, ...]
    baud: int

    def __post_init__(self) -> None:
        if not 1 <= len(self.servos) <= MAX_SERVOS:
            raise InputError(f"a servo map needs 1 to {MAX_SERVOS} joints, not {len(self.servos)}")
        users: dict[int, str] = {}
        for servo in self.servos:
            self._check_wiring(servo)
            if users.setdefault(servo.channel, servo.name) != servo.name:
                raise InputError(f"{users[servo.channel]} and {servo.name} share channel {servo.channel}")

    def _check_wiring(self, servo: Servo) -> None:
        wiring = self.wiring
        if servo.channel not in wiring.channels:
            raise InputError(
                f"{servo.name}: channel {servo.channel} is outside {wiring.channels[0]} to "
                f"{wiring.channels[-1]}, the range of controller {self.controller}"
            )
        ends = (servo.pulse(servo.lower), servo.pulse(servo.upper))
        for pulse in (*servo.pulses, *ends):
            if not wiring.lowest - 0.5 < pulse < wiring.highest + 0.5:
                raise InputError(
                    f"{servo.name}: its known angles and limits need {wiring.unit} {pulse:.0f}, outside "
                    f"{wiring.lowest} to {wiring.highest}"
                )

    @property
    def wiring(self) -> Wiring:
        return WIRINGS[self.controller]

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(servo.name for servo in self.servos)

    @property
    def channels(self) -> tuple[int, ...]:
        return tuple(servo.channel for servo in self.servos)

    @property
    def lower(self) -> np.ndarray:
        return np.array([servo.lower for servo in self.servos])

    @property
    def upper(self) -> np.ndarray:
        return np.array([servo.upper for servo in self.servos])

    @property
    def park(self) -> np.ndarray:
        return np.array([servo.park for servo in self.servos])

    @property
    def fingerprint(self) -> str:
        """Changes when an angle would give another pulse; limits, channels and speeds do not count."""
        known = sorted(
            (s.name, [f"{math.degrees(a) + 0.0:.3f}" for a in s.angles], [f"{p:.2f}" for p in s.pulses])
            for s in self.servos
        )
        return "cal-" + hashlib.sha256(repr(known).encode()).hexdigest()[:10]
