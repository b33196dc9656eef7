"""A curve through joint space in time, made of pieces of constant acceleration."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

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

    def polyline(self, tolerance: float) -> list[list[float]]:
        """Postures from start to end. No joint strays more than ``tolerance`` from the lines between them."""
        breaks = sorted({time for track in self.tracks for time in track.starts})
        position, velocity = self.at(0.0)
        postures = [position]
        for start, end in pairwise(breaks):
            before, (position, velocity) = velocity, self.at(end)
            # A parabola leaves its chord by acceleration × time² / 8.
            bend = max(abs(b - a) for a, b in zip(before, velocity, strict=True)) * (end - start) / 8
            count = math.ceil(math.sqrt(bend / tolerance))
            postures += [self.at(start + (end - start) * part / count)[0] for part in range(1, count)]
            postures.append(position)
        return postures
