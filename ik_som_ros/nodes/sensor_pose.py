"""Publishing on TF where the model learned that its sensor is."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from rclpy.node import Node

from ik_som_ros.nodes.frames import Frames
from ik_som_ros.nodes.tf_adapter import TransformError, Transforms

PERIOD_S = 1.0


class SensorPose:
    """A TF frame has one parent, so this never claims a frame that has another.

    A camera driver's own tree is hung from the base by its root. If the sensor is already joined to the base,
    or may be shared with another arm, the pose goes to a frame of its own, ``<prefix><sensor>_learned``.
    """

    def __init__(self, node: Node, transforms: Transforms, frames: Callable[[], Frames], prefix: str) -> None:
        self._transforms = transforms
        self._frames = frames
        self._prefix = prefix
        self._shown: Frames | None = None
        self._child = ""
        # On a timer, as a camera's driver may start at any time.
        node.create_timer(PERIOD_S, self._update)

    def _update(self) -> None:
        frames = self._frames()
        if not frames.sensor:
            self._transforms.withdraw_static()
            self._shown = None
            return
        root = self._free_root(frames)
        child = root or f"{self._prefix}{frames.sensor}_learned"
        if (frames, child) != (self._shown, self._child):
            with suppress(TransformError):
                T_base_child = frames.T_base_sensor
                if root not in ("", frames.sensor):
                    T_base_child = T_base_child @ self._transforms.latest(frames.sensor, root)[0]
                self._transforms.publish_static(frames.base, child, T_base_child)
                self._shown, self._child = frames, child

    def _free_root(self, frames: Frames) -> str:
        """The root of the sensor's tree, leaving our own transform aside; empty if it is not ours to take."""
        lineage = self._transforms.lineage(frames.sensor)
        if self._child in lineage[:-1] and lineage[lineage.index(self._child) + 1] == frames.base:
            return self._child
        joined = set(lineage) & set(self._transforms.lineage(frames.base))
        return "" if joined or self._prefix else lineage[-1]
