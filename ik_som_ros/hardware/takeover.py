"""Deciding where an arm is, so that driving it can begin without a jump."""

from __future__ import annotations

import math

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware.controllers.interface import Pulses, Reading
from ik_som_ros.hardware.servos import Servo, ServoMap

STRAY = math.radians(10)  # an arm further than this outside its limits does not match its servo map


def angles_of(pulses: Pulses, servo_map: ServoMap) -> list[float] | None:
    """Every joint's angle, or None if any is unknown."""
    if any(servo.channel not in pulses for servo in servo_map.servos):
        return None
    return [_angle(servo, pulses[servo.channel], servo_map) for servo in servo_map.servos]


def pulses_of(angles: list[float], servo_map: ServoMap) -> dict[int, int]:
    return {s.channel: round(s.pulse(angle)) for s, angle in zip(servo_map.servos, angles, strict=True)}


def advice(reading: Reading, servo_map: ServoMap) -> str:
    """How the arm is held, and the call that takes it over."""
    count = len(servo_map.servos)
    posture = "holding" if len(reading.held) == count else "partly limp" if reading.held else "limp"
    if len(reading.known) == count:
        return f"{posture}; call enable"
    return f"{posture}; put the arm at park, then call enable_at_park"


def starting_angles(reading: Reading, servo_map: ServoMap, at_park: bool) -> list[float]:
    """A held or measured joint starts where it is. A limp one starts at park, on the user's word."""
    if reading.trouble:
        raise HardwareError(reading.trouble)
    known = reading.known
    limp = [servo.name for servo in servo_map.servos if servo.channel not in known]
    if limp and not at_park:
        raise HardwareError(
            f"limp servos cannot report their angles ({', '.join(limp)}), and jump to their first pulse. "
            "Put the arm at park by hand, then confirm that with enable_at_park."
        )
    angles = [
        _angle(s, known[s.channel], servo_map) if s.channel in known else s.park for s in servo_map.servos
    ]
    for servo, angle in zip(servo_map.servos, angles, strict=True):
        if not servo.lower - STRAY <= angle <= servo.upper + STRAY:
            raise HardwareError(
                f"{servo.name} is at {math.degrees(angle):.0f}°, far outside its limits. Support the "
                "arm, make it limp and move it inside them, or calibrate that servo again."
            )
    return angles


def pulse_limits(pulses: Pulses, servo_map: ServoMap) -> dict[int, tuple[int, int]]:
    """The soft limits, widened to let a joint that starts just outside them come back in."""
    spans = {s.channel: (*s.pulse_limits, pulses[s.channel]) for s in servo_map.servos}
    return {channel: (min(span), max(span)) for channel, span in spans.items()}


def _angle(servo: Servo, pulse: int, servo_map: ServoMap) -> float:
    """Rounding a pulse must not turn park into another angle, or a limit into one outside it."""
    for landmark in (servo.park, servo.lower, servo.upper):
        if abs(round(servo.pulse(landmark)) - pulse) < servo_map.wiring.read_step:
            return landmark
    return servo.angle(pulse)
