"""One coordinate covering a distance: change speed, cruise, change speed again."""

from __future__ import annotations

import math

Phase = tuple[float, float]  # duration, acceleration
_SLACK = 1e-12


def shortest_time(distance: float, start: float, end: float, top: float, acceleration: float) -> float:
    """The least time from velocity ``start`` to velocity ``end``, turning back if it cannot brake in time."""
    if distance < (start + end) / 2 * abs(end - start) / acceleration - _SLACK:
        distance, start, end = -distance, -start, -end
    squares = (start * start + end * end) / 2
    peak = math.sqrt(max(acceleration * distance + squares, 0.0))
    if peak <= top:
        return max((2 * peak - start - end) / acceleration, abs(end - start) / acceleration)
    return (2 * top - start - end) / acceleration + (distance - (top * top - squares) / acceleration) / top


def phases(distance: float, start: float, end: float, acceleration: float, duration: float) -> list[Phase]:
    """The three phases that take exactly ``duration``, which is no less than ``shortest_time``."""
    cruise = _cruise(distance, start, end, acceleration, duration)
    first, last = abs(cruise - start) / acceleration, abs(end - cruise) / acceleration
    return [
        (first, math.copysign(acceleration, cruise - start)),
        (max(duration - first - last, 0.0), 0.0),
        (last, math.copysign(acceleration, end - cruise)),
    ]


def _cruise(distance: float, start: float, end: float, acceleration: float, duration: float) -> float:
    """Distance rises with the cruise: linearly between the end velocities, by a parabola outside."""
    low, high = min(start, end), max(start, end)
    ramp = (high - low) ** 2 / (2 * acceleration)
    at_low, at_high = low * duration + ramp, high * duration - ramp
    if at_low < distance < at_high:
        return low + (high - low) * (distance - at_low) / (at_high - at_low)
    sign = 1.0 if distance >= at_high else -1.0
    b = sign * (start + end) + acceleration * duration
    c = start * start + end * end + 2 * acceleration * sign * distance
    return sign * (b - math.sqrt(max(b * b - 2 * c, 0.0))) / 2
