"""Bringing what is stamped with a frame into the model's frame."""

from __future__ import annotations

from typing import Any

import numpy as np
from geometry_msgs.msg import Point

from ik_som_ros.nodes.tf_adapter import TransformError, Transforms


class Frames:
    """Knows the model's frame, the sensor's frame as the model learned it, and whatever TF knows."""

    def __init__(self, info: Any, transforms: Transforms | None) -> None:
        self.base: str = info.frame
        self.sensor: str = info.sensor_frame
        self.T_base_sensor = np.reshape(info.sensor_pose, (4, 4)) if self.sensor else np.eye(4)
        self._transforms = transforms

    def to_base(self, header: Any) -> np.ndarray | None:
        """``T_base_frame`` for a header, or None if it is in the model's frame. Raises TransformError."""
        frame = header.frame_id
        if not frame or frame == self.base:
            return None
        if frame == self.sensor:
            return self.T_base_sensor
        if self._transforms is None:
            known = " or ".join(f"'{name}'" for name in (self.base, self.sensor) if name) or "no named frame"
            raise TransformError(f"unknown frame '{frame}': TF is off, so targets must be in {known}")
        return self._transforms.at(self.base, frame, header.stamp)


def xyz(message: Any) -> tuple[float, float, float]:
    return message.x, message.y, message.z


def as_point(values: Any) -> Any:
    x, y, z = map(float, values)
    return Point(x=x, y=y, z=z)


def xyzw(message: Any) -> tuple[float, float, float, float]:
    return message.x, message.y, message.z, message.w


def moved(T: np.ndarray | None, points: Any) -> Any:
    """One point, or a row for each of many, through a transform."""
    return points if T is None else turned(T, points) + T[:3, 3]


def turned(T: np.ndarray | None, directions: Any) -> Any:
    """One direction, or a row for each of many, through a transform."""
    if T is None:
        return directions
    with np.errstate(all="ignore"):  # The solver names a value that is not finite.
        return np.asarray(directions) @ T[:3, :3].T


def reoriented(T: np.ndarray | None, quaternions_xyzw: Any) -> Any:
    """One quaternion, or a row for each of many, through a transform, with its length unchanged."""
    if T is None:
        return quaternions_xyzw
    from scipy.spatial.transform import Rotation  # Slow to import, and seldom needed.

    x, y, z, w = Rotation.from_matrix(T[:3, :3]).as_quat()
    product = np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]])
    with np.errstate(all="ignore"):
        return np.asarray(quaternions_xyzw) @ product.T
