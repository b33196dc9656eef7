"""The measured fingertip, from a topic of either stamped type or from a TF frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from ik_som_ros.collection.clocks import seconds
from ik_som_ros.errors import InputError
from ik_som_ros.nodes.tf_adapter import TransformError, Transforms

#: Best effort matches either kind of publisher. The depth rides out a slow disk.
SENSOR = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
TOPIC = "fingertip"
TYPES = {"geometry_msgs/msg/PointStamped": PointStamped, "geometry_msgs/msg/PoseStamped": PoseStamped}
DISCOVERY_S, TF_POLL_S = 0.1, 0.01

#: Takes x, y, z, the frame, and the stamp in seconds.
OnReading = Callable[[float, float, float, str, float], None]


class TopicFingertip:
    """Subscribes to ``fingertip`` with the type that its publisher turns out to have."""

    def __init__(self, node: Node, on_reading: OnReading) -> None:
        self._node, self._on_reading = node, on_reading
        self._topic = node.resolve_topic_name(TOPIC)
        self._found: set[str] = set()
        self._timer = node.create_timer(
            DISCOVERY_S, self._discover, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def trouble(self) -> str | None:
        """Why no reading can come, or None."""
        if self._found and not self._found & TYPES.keys():
            return f"{self._topic} has the type {', '.join(self._found)}, not PointStamped or PoseStamped"
        return None if self._node.count_publishers(self._topic) else f"nothing publishes {self._topic}"

    def _discover(self) -> None:
        self._found = {info.topic_type for info in self._node.get_publishers_info_by_topic(self._topic)}
        if usable := sorted(self._found & TYPES.keys()):
            self._timer.cancel()
            self._node.create_subscription(TYPES[usable[0]], TOPIC, self._on_message, SENSOR)

    def _on_message(self, message: Any) -> None:
        point = message.point if isinstance(message, PointStamped) else message.pose.position
        self._on_reading(point.x, point.y, point.z, message.header.frame_id, seconds(message.header.stamp))


class TfFingertip:
    """Gives each new transform of ``frame`` once, in ``sensor_frame`` or else in the frame's own parent."""

    def __init__(
        self, node: Node, transforms: Transforms | None, frame: str, sensor_frame: str, on_reading: OnReading
    ) -> None:
        if transforms is None:
            raise InputError(
                "a fingertip from TF needs tf2_ros and tf_transformations; install them with rosdep"
            )
        self._transforms, self._on_reading = transforms, on_reading
        self._frame, self._sensor_frame = frame, sensor_frame
        self._stamp = 0.0
        self._unknown: str | None = f"TF has no frame '{frame}'"
        node.create_timer(TF_POLL_S, self._poll, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def trouble(self) -> str | None:
        """Why no reading has ever come, or None."""
        return self._unknown

    def _poll(self) -> None:
        self._sensor_frame = self._sensor_frame or "".join(self._transforms.lineage(self._frame)[1:2])
        if not self._sensor_frame:
            return
        try:
            T_sensor_tip, stamp = self._transforms.latest(self._sensor_frame, self._frame)
        except TransformError as error:
            self._unknown = self._unknown and str(error)
            return
        if not stamp:
            self._unknown = f"'{self._frame}' is fixed in '{self._sensor_frame}', so it is no measurement"
        elif stamp != self._stamp:
            self._stamp, self._unknown = stamp, None
            x, y, z = T_sensor_tip[:3, 3].tolist()
            self._on_reading(x, y, z, self._sensor_frame, stamp)
