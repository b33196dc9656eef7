"""Waiting for the measured fingertip to come to rest after a move."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from std_msgs.msg import Header

from ik_som_ros.collection.averaging import last_rest
from ik_som_ros.collection.readings import MAX_DISTANCE_M, MAX_READINGS
from ik_som_ros.collection.settings import PairingSettings
from ik_som_ros.nodes.fingertip import TfFingertip, TopicFingertip
from ik_som_ros.nodes.frames import as_point
from ik_som_ros.nodes.parameters import described
from ik_som_ros.nodes.pointer_links import POLL_S, NotDone
from ik_som_ros.nodes.tf_adapter import Transforms


@dataclass(frozen=True)
class WatchSettings:
    fingertip_frame: str = described("", "Take the fingertip from this TF frame, not from the topic.")
    sensor_frame: str = described("", "The TF frame to measure in. Empty means the fingertip frame's parent.")
    max_lag: float = described(PairingSettings.max_lag, "Longest delay of the sensor, in s.", (0, 10))
    settle_timeout: float = described(
        3.0, "Seconds past max_lag to wait for the fingertip to rest.", (0.1, 600)
    )


class FingertipWatch:
    """Goes by when readings arrive, so it needs nothing of the sensor's clock."""

    def __init__(self, node: Node, settings: WatchSettings, transforms: Transforms | None) -> None:
        self._settings = settings
        self._rows: deque[tuple[float, float, float, float]] = deque(maxlen=MAX_READINGS)
        self._frame, self._stamp = "", 0.0
        self._source = (
            TfFingertip(node, transforms, settings.fingertip_frame, settings.sensor_frame, self._add)
            if settings.fingertip_frame
            else TopicFingertip(node, self._add)
        )

    def _add(self, x: float, y: float, z: float, frame: str, stamp: float) -> None:
        # A tracker that has lost its marker gives NaN, the origin, or its last reading again.
        if 0 < abs(x) + abs(y) + abs(z) < MAX_DISTANCE_M and not (stamp and stamp == self._stamp):
            if frame != self._frame:
                self._rows.clear()
            self._frame, self._stamp = frame, stamp
            self._rows.append((time.monotonic(), x, y, z))

    def header(self) -> Header:
        """Names the frame of the readings. Raises NotDone if none has ever come."""
        if not self._rows:
            raise self._unseen()
        if not self._frame:
            raise NotDone("no_transform", "the fingertip's readings name no frame")
        return Header(frame_id=self._frame)

    def settled(self, check_interruption: Callable[[], None]) -> PointStamped:
        """Where the fingertip rests, from readings that cannot have been taken before this call."""
        start = time.monotonic() + self._settings.max_lag
        while time.monotonic() < start + self._settings.settle_timeout:
            check_interruption()
            rows = [row for row in self._rows.copy() if row[0] >= start]
            if rows and (rest := last_rest(np.array(rows), PairingSettings(), start + 0.5)):
                return PointStamped(header=self.header(), point=as_point(rest.position))
            time.sleep(POLL_S)
        raise self._unseen()

    def _unseen(self) -> NotDone:
        cause = self._source.trouble() or "it is hidden, or it does not come to rest"
        return NotDone("no_fingertip", f"the fingertip cannot be measured: {cause}")
