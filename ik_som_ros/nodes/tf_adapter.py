"""TF, through ``tf2_ros`` and ``tf_transformations``. Without them a node runs on, with TF off."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.node import Node
from rclpy.time import Time

from ik_som_ros.errors import InputError
from ik_som_ros.nodes.parameters import described

try:
    import tf2_ros
    import tf_transformations
except ImportError as error:
    _ABSENT = error.name
else:
    _ABSENT = None


class TransformError(InputError):
    """A frame is unknown, or its transform is stale."""


@dataclass(frozen=True)
class TfSettings:
    max_transform_age: float = described(0.5, "A moving transform is stale once this old, in s.", (0.01, 60))


def open_transforms(node: Node, max_age: float = TfSettings.max_transform_age) -> Transforms | None:
    """Start listening to TF, or say in one line why not."""
    if _ABSENT:
        node.get_logger().info(f"TF is off, because {_ABSENT} is not installed")
        return None
    return Transforms(node, max_age)


class Transforms:
    """Looks up and publishes 4x4 transforms. A moving one older than ``max_age`` seconds is stale."""

    def __init__(self, node: Node, max_age: float) -> None:
        self._node = node
        self._max_age = max_age
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self._broadcaster: Any = None

    def latest(self, parent: str, child: str) -> tuple[np.ndarray, float]:
        """The newest ``T_parent_child`` and its time in seconds, which is 0 if it is static."""
        T_parent_child, stamp = self._lookup(parent, child, Time())
        age = self._node.get_clock().now().nanoseconds / 1e9 - stamp
        if stamp and abs(age) > self._max_age:
            raise TransformError(
                f"the transform from '{child}' to '{parent}' is stale: it is {age:.1f} s old, "
                f"and the limit is {self._max_age:g} s"
            )
        return T_parent_child, stamp

    def at(self, parent: str, child: str, stamp: Any) -> np.ndarray:
        """``T_parent_child`` at a header's stamp, where zero means the newest.

        A fresh stamp is usually just ahead of TF, so this waits for it, while another thread spins the node.
        """
        if stamp.sec < 0:
            raise TransformError(
                f"no transform from '{child}' to '{parent}' at the negative time {stamp.sec} s"
            )
        wanted = Time.from_msg(stamp)
        deadline = time.monotonic() + self._max_age
        while True:
            T_parent_child, newest = self.latest(parent, child)
            if not (wanted.nanoseconds and newest):
                return T_parent_child
            if not 0 < wanted.nanoseconds / 1e9 - newest <= self._max_age or time.monotonic() > deadline:
                return self._lookup(parent, child, wanted)[0]
            time.sleep(0.002)

    def _lookup(self, parent: str, child: str, when: Time) -> tuple[np.ndarray, float]:
        try:
            found = self._buffer.lookup_transform_core(parent, child, when)
        except tf2_ros.TransformException as error:
            raise TransformError(f"no transform from '{child}' to '{parent}': {error}") from error
        shift, turn = found.transform.translation, found.transform.rotation
        T_parent_child = tf_transformations.quaternion_matrix([turn.x, turn.y, turn.z, turn.w])
        T_parent_child[:3, 3] = shift.x, shift.y, shift.z
        return T_parent_child, Time.from_msg(found.header.stamp).nanoseconds / 1e9

    def lineage(self, frame: str) -> list[str]:
        """``frame``, its parent, and so on up to the root of its tree."""
        known = yaml.load(self._buffer.all_frames_as_yaml(), yaml.BaseLoader) or {}
        frames = [frame]
        while frames[-1] in known and known[frames[-1]]["parent"] not in frames:
            frames.append(known[frames[-1]]["parent"])
        return frames

    def publish_static(self, parent: str, child: str, T_parent_child: np.ndarray) -> None:
        """Publish one static transform, in place of the one published before."""
        message = TransformStamped(child_frame_id=child)
        message.header.frame_id = parent
        message.header.stamp = self._node.get_clock().now().to_msg()
        x, y, z = T_parent_child[:3, 3].tolist()
        message.transform.translation = Vector3(x=x, y=y, z=z)
        x, y, z, w = map(float, tf_transformations.quaternion_from_matrix(T_parent_child))
        message.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
        # Jazzy's broadcaster keeps the first transform that it was given for a frame, so take a new one.
        self.withdraw_static()
        self._broadcaster = tf2_ros.StaticTransformBroadcaster(self._node)
        self._broadcaster.sendTransform(message)

    def withdraw_static(self) -> None:
        """Stop offering the static transform to new listeners."""
        if self._broadcaster:
            self._node.destroy_publisher(self._broadcaster.pub_tf)
            self._broadcaster = None
