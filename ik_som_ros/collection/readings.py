"""The recent fingertip readings that are fit to use."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right, insort
from itertools import chain

import numpy as np

from ik_som_ros.collection import tally as why
from ik_som_ros.collection.clocks import MAX_BEHIND_S, Timeline

SOURCE = "fingertip readings"
MAX_READINGS = 8192
MAX_DISTANCE_M = 1e7


class Readings:
    """Readings in time order, all in one frame: the one given, or else the first one seen."""

    def __init__(self, tally: why.Tally, timeline: Timeline, frame: str | None = None) -> None:
        self._tally, self._timeline = tally, timeline
        self._rows: list[tuple[float, float, float, float]] = []
        self._stamp = 0.0
        self.frame = frame
        self.heard = 0
        self.changed_at = -math.inf

    def add(self, x: float, y: float, z: float, frame: str, stamp: float, received: float) -> None:
        """Take one reading, or count why not."""
        self.heard += 1
        # Trackers report a lost marker as NaN or as the origin.
        if not 0 < abs(x) + abs(y) + abs(z) < MAX_DISTANCE_M:
            self._tally.skipped[why.INVALID_READING] += 1
        elif frame != self.frame and self.frame is not None:
            self._tally.skipped[why.OTHER_FRAME] += 1
            self._tally.note(
                "frame", f"the pairs are in the frame {self.frame!r}, but {frame!r} was seen too"
            )
        elif stamp and stamp == self._stamp:
            self._tally.skipped[why.REPEATED_READING] += 1
        else:
            self.frame, self._stamp = frame, stamp
            self._store((self._timeline.follow(SOURCE, stamp, received), x, y, z))

    def _store(self, row: tuple[float, float, float, float]) -> None:
        rows = self._rows
        if not rows or row[0] < rows[-1][0] - MAX_BEHIND_S:
            self._rows, self.changed_at = [row], row[0]
            return
        last = rows[-1]
        if row[1] != last[1] or row[2] != last[2] or row[3] != last[3]:
            self.changed_at = row[0]
        if row[0] >= last[0]:
            rows.append(row)
        else:
            insort(rows, row)
        if len(rows) > MAX_READINGS:
            del rows[: MAX_READINGS // 2]

    def hidden_lag(self, max_lag: float) -> float:
        """How much of ``max_lag`` the stamps do not already show."""
        return max(max_lag - self._timeline.latency(SOURCE), 0.0)

    def between(self, start: float, end: float, first: int = MAX_READINGS) -> np.ndarray:
        """The (time, x, y, z) rows from ``start`` to ``end``, or only the ``first`` few of them."""
        low = bisect_left(self._rows, (start,))
        rows = self._rows[low : min(low + first, bisect_right(self._rows, (end, math.inf)))]
        return np.fromiter(chain.from_iterable(rows), float, 4 * len(rows)).reshape(-1, 4)
