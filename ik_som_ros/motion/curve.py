"""A curve through joint space in time, made of pieces of constant acceleration."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ik_som_ros.motion.trapezoid import Phase

Vector = Sequence[float]


@dataclass(frozen=True)
class Caps:
    """Each joint's greatest speed and acceleration."""

    speed: tuple[float, ...]
    acceleration: tuple[float, ...]


class Track:
    """One joint's part of a curve. Plain floats are several times quicker than NumPy at this size."""

    def __init__(self, position: float, velocity: float, phases: Iterable[Phase]) -> None:
        self.starts: list[float] = []
        self.pieces: list[tuple[float, float, float]] = []
        time = 0.0
        for duration, acceleration in phases:
            if duration > 0:
                self.starts.append(time)
                self.pieces.append((position, velocity, acceleration))
                position += (velocity + acceleration * duration / 2) * duration
                velocity += acceleration * duration
                time += duration
        self.starts.append(time)
        self.pieces.append((position, 0.0, 0.0))

    def at(self, time: float) -> tuple[float, float]:
        index = bisect_right(self.starts, time) - 1
        position, velocity, acceleration = self.pieces[index]
        time -= self.starts[index]
        return position + (velocity + acceleration * time / 2) * time, velocity + acceleration * time

    def positions(self, times: np.ndarray) -> np.ndarray:
        index = np.searchsorted(self.starts, times, side="right") - 1
        position, velocity, acceleration = np.array(self.pieces)[index].T
        since = times - np.array(self.starts)[index]
        return position + (velocity + acceleration * since / 2) * since


class Curve:
    """A track a joint, from time zero until it rests at ``end``."""

    def __init__(self, tracks: Sequence[Track], end: Vector) -> None:
        self.tracks = tracks
        self.end = list(end)
        self.duration = max(track.starts[-1] for track in tracks)

    def at(self, time: float) -> tuple[list[float], list[float]]:
        """Positions and velocities."""
        if time >= self.duration:
            return list(self.end), [0.0] * len(self.end)
        states = [track.at(time) for track in self.tracks]
        return [position for position, _ in states], [velocity for _, velocity in states]

    def postures(self, step: float) -> np.ndarray:
        """Rows along the whole curve, ends included. No joint moves more than ``step`` between two."""
        breaks = sorted({time for track in self.tracks for time in track.starts})
        speeds = np.array([max(abs(track.at(time)[1]) for track in self.tracks) for time in breaks])
        # Velocity is linear between breaks, so the greater end bounds the travel.
        travel = np.append(0.0, np.cumsum(np.maximum(speeds[:-1], speeds[1:]) * np.diff(breaks)))
        times = np.interp(np.linspace(0, travel[-1], int(travel[-1] / step) + 2), travel, breaks)
        return np.column_stack([track.positions(times) for track in self.tracks])
