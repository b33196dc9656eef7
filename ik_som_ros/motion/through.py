"""From rest to rest through a list of postures: straight legs, joined by short parabolas.

Each leg is measured in the seconds that it takes at full speed, so one *rate* from 0 to 1 gives the pace
along any leg. The curve stays inside the hull of the postures, and so inside their limits.
"""

from __future__ import annotations

import math

import numpy as np

from ik_som_ros.motion.curve import Caps, Curve, Track
from ik_som_ros.motion.trapezoid import phases, shortest_time

CORNER_CUT = 0.001  # rad: how far a joint may pass from a posture, which is under one microsecond of pulse
_TINY = 1e-12


def through(postures: np.ndarray, durations: np.ndarray, caps: Caps) -> Curve:
    """Each leg takes its duration, or longer if the caps demand it. A repeated posture is a pause."""
    steps = np.diff(postures, axis=0)
    lengths = np.max(np.abs(steps) / caps.speed, axis=1)
    wanted = (lengths > _TINY) | (durations > 0)
    steps, lengths, durations = steps[wanted], lengths[wanted], durations[wanted]
    lengths[lengths <= _TINY] = 0.0
    headings = steps / np.where(lengths > 0, lengths, np.inf)[:, None]
    turns = (
        np.diff(headings, axis=0, prepend=0.0, append=0.0) if len(steps) else np.zeros((1, len(caps.speed)))
    )
    sharpness = np.max(np.abs(turns) / caps.acceleration, axis=1)  # a corner lasts rate × sharpness
    pushes = 1 / np.maximum(np.max(np.abs(headings) / caps.acceleration, axis=1), _TINY)

    rates = _corner_rates(lengths, durations, turns, sharpness)
    rates = _reachable(rates, _straights(lengths, rates, sharpness), pushes)
    straights, corner_times = _straights(lengths, rates, sharpness), rates * sharpness

    times, accelerations = [0.0], [np.zeros(len(caps.speed))]
    for leg, heading in enumerate(headings):
        enter, leave, straight, push = rates[leg], rates[leg + 1], straights[leg], pushes[leg]
        allowed = durations[leg] - (corner_times[leg] + corner_times[leg + 1]) / 2
        duration = max(allowed, shortest_time(straight, enter, leave, 1.0, push))
        for time, change in phases(straight, enter, leave, push, duration):
            times.append(float(time))
            accelerations.append(change * heading)
        times.append(float(corner_times[leg + 1]))
        accelerations.append(turns[leg + 1] / max(sharpness[leg + 1], _TINY))
    columns = zip(postures[0].tolist(), np.array(accelerations).T.tolist(), strict=True)
    tracks = [Track(start, 0.0, zip(times, column, strict=True)) for start, column in columns]
    return Curve(tracks, postures[-1].tolist())


def _corner_rates(
    lengths: np.ndarray, durations: np.ndarray, turns: np.ndarray, sharpness: np.ndarray
) -> np.ndarray:
    """The rate at each posture: no faster than either leg was asked to go, nor than its turn allows."""

    def least_neighbour(of_legs: np.ndarray) -> np.ndarray:
        return np.minimum(np.append(0.0, of_legs), np.append(of_legs, 0.0))

    asked = least_neighbour(lengths / np.maximum(np.maximum(durations, lengths), _TINY))
    # A parabola that takes `reach` from each leg cuts the corner by turn × reach / 4.
    reach = np.minimum(least_neighbour(lengths) / 4, 4 * CORNER_CUT / (np.max(np.abs(turns), axis=1) + _TINY))
    return np.minimum(asked, np.sqrt(2 * reach / np.maximum(sharpness, _TINY)))


def _straights(lengths: np.ndarray, rates: np.ndarray, sharpness: np.ndarray) -> np.ndarray:
    reach = rates**2 * sharpness / 2
    return lengths - reach[:-1] - reach[1:]


def _reachable(rates: np.ndarray, straights: np.ndarray, pushes: np.ndarray) -> np.ndarray:
    """Lower each rate to what its neighbours can speed up to and brake from."""
    squares, gains = (rates**2).tolist(), (2 * pushes * straights * (1 - 1e-9)).tolist()
    for leg, gain in enumerate(gains):
        squares[leg + 1] = min(squares[leg + 1], squares[leg] + gain)
    for leg, gain in reversed(list(enumerate(gains))):
        squares[leg] = min(squares[leg], squares[leg + 1] + gain)
    return np.array([math.sqrt(square) for square in squares])
