"""From any present motion to rest at one posture, with every joint arriving together."""

from __future__ import annotations

from ik_som_ros.motion.curve import Caps, Curve, Track, Vector
from ik_som_ros.motion.trapezoid import phases, shortest_time

_STILL = 1e-9


def approach(position: Vector, velocity: Vector, target: Vector, caps: Caps, duration: float = 0.0) -> Curve:
    """Take ``duration``, or longer if the caps demand it. From rest the curve is a straight line.

    A joint passes its target only if its hardest braking would, so it stays inside any limits that the
    motion before it could keep.
    """
    offsets = [goal - here for goal, here in zip(target, position, strict=True)]
    along = _straight(offsets, velocity, caps, duration)
    if along:
        tracks = [
            Track(here, speed, [(time, rate * offset) for time, rate in along])
            for here, speed, offset in zip(position, velocity, offsets, strict=True)
        ]
        return Curve(tracks, target)
    joints = list(zip(position, offsets, velocity, caps.speed, caps.acceleration, strict=True))
    duration = max(duration, *(shortest_time(d, v, 0.0, top, a) for _, d, v, top, a in joints))
    return Curve([Track(q, v, phases(d, v, 0.0, a, duration)) for q, d, v, _, a in joints], target)


def _straight(offsets: Vector, velocity: Vector, caps: Caps, duration: float) -> list[tuple[float, float]]:
    """Phases for the share of the way covered; none unless already heading there with room to brake."""
    longest, its_speed = max(zip(offsets, velocity, strict=True), key=lambda pair: abs(pair[0]))
    if abs(longest) < _STILL:
        return []
    rate = its_speed / longest
    if rate < 0 or any(abs(v - rate * d) > _STILL for d, v in zip(offsets, velocity, strict=True)):
        return []
    top = 1 / max(abs(d) / cap for d, cap in zip(offsets, caps.speed, strict=True))
    acceleration = 1 / max(abs(d) / cap for d, cap in zip(offsets, caps.acceleration, strict=True))
    if rate * rate > 2 * acceleration * (1 + _STILL):
        return []
    duration = max(duration, shortest_time(1.0, rate, 0.0, top, acceleration))
    return phases(1.0, rate, 0.0, acceleration, duration)


def straight_stop(position: Vector, velocity: Vector, caps: Caps) -> list[float]:
    """Where the arm rests if it brakes without changing direction."""
    time = max(abs(v) / a for v, a in zip(velocity, caps.acceleration, strict=True))
    return [q + v * time / 2 for q, v in zip(position, velocity, strict=True)]


def quickest_stop(position: Vector, velocity: Vector, caps: Caps) -> list[float]:
    """Where the arm rests if each joint brakes as hard as it may."""
    return [q + v * abs(v) / (2 * a) for q, v, a in zip(position, velocity, caps.acceleration, strict=True)]
