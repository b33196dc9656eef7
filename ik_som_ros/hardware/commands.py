"""A commanded trajectory, and the checks that all of it passes before anything moves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ik_som_ros.errors import InputError
from ik_som_ros.hardware.servos import ROUNDING, Servo, ServoMap

MAX_POINTS = 20_000
MAX_SECONDS = 1800.0


@dataclass(frozen=True)
class Trajectory:
    """Postures for some or all joints, with times from now. A time of zero means as soon as is safe."""

    joint_names: Sequence[str]
    points: Sequence[Sequence[float]]
    times: Sequence[float]
    deadline: float = MAX_SECONDS  # refuse it if the caps stretch it beyond this


def check_size(point_count: int) -> None:
    if not 1 <= point_count <= MAX_POINTS:
        raise InputError(f"a trajectory needs 1 to {MAX_POINTS} points, not {point_count}")


def checked(trajectory: Trajectory, servo_map: ServoMap) -> dict[int, list[float]]:
    """Each named joint's angles, by its place in the servo map. Raises InputError for the first fault."""
    names, points = trajectory.joint_names, trajectory.points
    check_size(len(points))
    places = _places(names, servo_map.joint_names)
    earlier = 0.0
    for number, (point, time) in enumerate(zip(points, trajectory.times, strict=True)):
        if len(point) != len(names):
            raise InputError(f"point {number} has {len(point)} positions for {len(names)} joints")
        if not earlier <= time <= MAX_SECONDS:
            raise InputError(
                f"point {number} is due at {time:g} s; times must rise, from 0 to at most {MAX_SECONDS:g} s"
            )
        earlier = time
    return {
        place: [_angle(servo_map.servos[place], point[column], number) for number, point in enumerate(points)]
        for column, place in enumerate(places)
    }


def _places(names: Sequence[str], known: tuple[str, ...]) -> list[int]:
    for name in names:
        if name not in known:
            raise InputError(f"unknown joint {name[:60]!r}; the joints are {', '.join(known)}")
    if not 0 < len(set(names)) == len(names):
        raise InputError(f"name each joint to move once; the joints are {', '.join(known)}")
    return [known.index(name) for name in names]


def _angle(servo: Servo, angle: float, number: int) -> float:
    if servo.lower - ROUNDING <= angle <= servo.upper + ROUNDING:
        return min(max(angle, servo.lower), servo.upper)
    in_degrees = abs(angle) > math.tau and servo.lower <= math.radians(angle) <= servo.upper
    raise InputError(
        f"point {number} puts {servo.name} at {angle:.5g}, outside its limits of {servo.lower:.4f} to "
        f"{servo.upper:.4f} rad{'; that looks like degrees' if in_degrees else ''}"
    )
