"""The arm's present posture, gathered from ``joint_states``."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState


class Posture:
    """Keeps the last finite angle of each joint by name, since several nodes may each publish some."""

    def __init__(self, node: Node) -> None:
        self.angles: dict[str, float] = {}
        node.create_subscription(JointState, "joint_states", self._update, qos_profile_sensor_data)

    def _update(self, message: Any) -> None:
        if len(message.name) == len(message.position):
            pairs = zip(message.name, message.position, strict=True)
            # A new dict each time, so that a reader on another thread sees one whole posture.
            self.angles = self.angles | {name: angle for name, angle in pairs if math.isfinite(angle)}

    def of(self, joint_names: Sequence[str]) -> np.ndarray | None:
        """Those joints' angles, or None until all of them have been heard."""
        angles = self.angles
        try:
            return np.array([angles[name] for name in joint_names])
        except KeyError:
            return None
