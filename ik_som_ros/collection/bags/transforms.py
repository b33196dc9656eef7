"""A fingertip on /tf, read without ROS."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

MAX_DEPTH = 100
TRAVEL_M = 0.01

#: x, y, z, the frame, and the header that stamps them.
Reading = tuple[float, float, float, str, Any]


def travelling_frames(messages: Iterable[Any]) -> tuple[list[str], list[str]]:
    """The frames that travel in their parent, as a marker does but a turning link does not; and all."""
    first: dict[str, tuple[float, float, float]] = {}
    travelling = set()
    for transform in (transform for message in messages for transform in message.transforms):
        shift, child = transform.transform.translation, transform.child_frame_id
        if child not in travelling and math.isfinite(shift.x + shift.y + shift.z):
            here = shift.x, shift.y, shift.z
            if math.dist(first.setdefault(child, here), here) > TRAVEL_M:
                travelling.add(child)
    return sorted(travelling), sorted(first)


class FrameTracker:
    """Gives the origin of ``frame`` whenever the nearest moving transform above it is renewed.

    It is given in ``sensor_frame``, or else in that transform's parent. The other transforms on the way
    are taken at their newest, which is exact while the arm rests.
    """

    def __init__(self, frame: str, sensor_frame: str) -> None:
        self._frame, self._sensor_frame = frame, sensor_frame
        self._edges: dict[str, Any] = {}
        self._static: set[str] = set()

    def add(self, message: Any, static: bool) -> Reading | None:
        """Take a TFMessage."""
        renewed = {transform.child_frame_id: transform for transform in message.transforms}
        self._edges.update(renewed)
        if static:
            self._static.update(renewed)
            return None
        measured = self._frame
        if measured in self._static:
            measured = next((frame for frame in self._lineage(measured) if frame not in self._static), "")
        if measured not in renewed:
            return None
        header, shift = renewed[measured].header, renewed[measured].transform.translation
        sensor = self._sensor_frame or header.frame_id
        if measured == self._frame and sensor == header.frame_id:
            return shift.x, shift.y, shift.z, sensor, header
        position = self._position_in(sensor)
        return None if position is None else (position[0], position[1], position[2], sensor, header)

    def _lineage(self, frame: str) -> list[str]:
        frames = [frame]
        while frames[-1] in self._edges and len(frames) < MAX_DEPTH:
            frames.append(self._edges[frames[-1]].header.frame_id)
        return frames

    def _position_in(self, sensor: str) -> list[float] | None:
        from scipy.spatial.transform import (
            Rotation,
        )  # Here, as most bags need no rotation and it loads slowly.

        up, down = self._lineage(self._frame), self._lineage(sensor)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            return None
        steps = [(frame, False) for frame in up[: up.index(common)]]
        steps += [(frame, True) for frame in reversed(down[: down.index(common)])]
        point = np.zeros(3)
        for frame, inverse in steps:
            t, q = self._edges[frame].transform.translation, self._edges[frame].transform.rotation
            if not 0 < math.hypot(q.x, q.y, q.z, q.w) < math.inf:
                return [math.nan] * 3
            turn, shift = Rotation.from_quat([q.x, q.y, q.z, q.w]), np.array([t.x, t.y, t.z])
            point = turn.apply(point - shift, inverse=True) if inverse else turn.apply(point) + shift
        return point.tolist()
