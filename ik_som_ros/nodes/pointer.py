"""The pointer node: the ``point_at`` action, and the topics ``target`` and ``clicked_target``."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import PointStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from ik_som_ros.action import PointAt
from ik_som_ros.collection.clocks import seconds
from ik_som_ros.errors import IkSomError, InputError
from ik_som_ros.nodes.blocking import offloaded
from ik_som_ros.nodes.fingertip_watch import FingertipWatch, WatchSettings
from ik_som_ros.nodes.following import Following
from ik_som_ros.nodes.parameters import declare_settings, described
from ik_som_ros.nodes.pointer_links import POLL_S, ArmLink, IkLink
from ik_som_ros.nodes.pointing import Pointing, Rig
from ik_som_ros.nodes.running import run_node, stopping
from ik_som_ros.nodes.tf_adapter import TfSettings, open_transforms

# Volatile, so that a target latched before this node started never moves the arm.
NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
KEEP_RESULT_SECONDS = 60


@dataclass(frozen=True)
class PointerSettings:
    follow_goal: str = described("reach", "What to do with the target topic: reach or aim.", live=True)
    click_goal: str = described("aim", "What to do with a clicked point: reach or aim.", live=True)
    max_target_age: float = described(1.0, "A target on a topic is dropped once this old, in s.", (0.01, 60))
    max_correction: float = described(0.1, "The most that corrections may shift a target, in m.", (0, 1))
    compensate_backlash: bool = described(
        True, "Overshoot each joint by the backlash that the model learned."
    )

    def __post_init__(self) -> None:
        for name in ("follow_goal", "click_goal"):
            if getattr(self, name) not in ("reach", "aim"):
                raise InputError(f"parameter {name} must be reach or aim, not {getattr(self, name)!r}")


class Pointer(Node):
    """One worker thread gives every command. A goal or click pre-empts the last, and pauses following."""

    def __init__(self) -> None:
        super().__init__("pointer")
        self._settings = declare_settings(self, PointerSettings, lambda new: setattr(self, "_settings", new))
        transforms = open_transforms(self, declare_settings(self, TfSettings).max_transform_age)
        ik, arm = IkLink(self, transforms), ArmLink(self, self._settings.compensate_backlash)
        watch = FingertipWatch(self, declare_settings(self, WatchSettings), transforms)
        self._rig = Rig(ik, arm, watch, self._settings.max_correction)
        self._following = Following(ik, arm)
        self._worker = ThreadPoolExecutor(1)
        self._superseded = threading.Event()
        self._goals_open = 0
        self._last_reason, self._quiet_until = "", 0.0
        self._newest: deque[tuple[Any, float]] = deque(maxlen=1)
        self.create_subscription(PointStamped, "target", self._on_target, NEWEST_ONLY)
        on_click: Any = self._on_click  # rclpy awaits a coroutine, though its types do not say so.
        self.create_subscription(
            PointStamped, "clicked_target", on_click, 1, callback_group=ReentrantCallbackGroup()
        )
        self._server = ActionServer(
            self,
            PointAt,
            self.resolve_topic_name("point_at"),  # Jazzy does not remap an action's name by itself.
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=KEEP_RESULT_SECONDS,
        )

    async def _execute(self, handle: Any) -> Any:
        result = await self._point(
            handle.request, handle.publish_feedback, lambda: handle.is_cancel_requested
        )
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.ok:
            handle.succeed()
        else:
            handle.abort()
        return result

    async def _point(
        self, goal: Any, on_feedback: Callable[[Any], None], cancelled: Callable[[], bool]
    ) -> Any:
        self._superseded.set()
        superseded = self._superseded = threading.Event()
        pointing = Pointing(
            self._rig, goal, on_feedback, lambda: superseded.is_set() or stopping.is_set() or cancelled()
        )
        self._goals_open += 1
        self._newest.clear()
        self._worker.submit(self._following.restart)
        try:
            return await offloaded(self, self._worker, pointing.run)
        finally:
            self._goals_open -= 1

    async def _on_click(self, target: Any) -> None:
        if not self._deadline(target):
            return
        goal = PointAt.Goal(target=target)
        goal.options.goal = self._settings.click_goal
        result = await self._point(goal, lambda _: None, lambda: False)
        if not result.ok and result.status != "interrupted":
            self.get_logger().warning(f"not pointing at the clicked point: {result.message}")

    def _on_target(self, target: Any) -> None:
        if not (self._goals_open or stopping.is_set()) and (deadline := self._deadline(target)):
            self._newest.append((target, deadline))
            self._worker.submit(self._follow)

    def _follow(self) -> None:
        try:
            target, deadline = self._newest.pop()
            self._following.step(target, self._settings.follow_goal, deadline, lambda: bool(self._goals_open))
        except IndexError:
            pass  # An earlier turn took this target, or a goal cleared it.
        except IkSomError as error:
            self._skip(str(error))

    def _deadline(self, target: Any) -> float | None:
        """When, on the monotonic clock, a target from a topic goes stale; None if it is unfit already."""
        stamp, limit = seconds(target.header.stamp), self._settings.max_target_age
        age = self.get_clock().now().nanoseconds / 1e9 - stamp if stamp else 0.0
        if not target.header.frame_id and self._rig.ik.has_frame:
            self._skip("it names no frame")
        elif abs(age) > limit:
            self._skip(f"its stamp is {age:.1f} s old, and max_target_age is {limit:g} s")
        else:
            return time.monotonic() + limit - max(age, 0.0)
        return None

    def _skip(self, reason: str) -> None:
        # A stream repeats one complaint many times a second, with only its figures changing.
        if reason[:20] != self._last_reason[:20] or time.monotonic() > self._quiet_until:
            self.get_logger().warning(f"skipping a target: {reason}")
            self._last_reason, self._quiet_until = reason, time.monotonic() + 5.0

    def wind_down(self) -> None:
        """Wait for a move under way to be cancelled, and for its client to be told."""
        self._worker.submit(lambda: None).result()
        while self._goals_open:
            time.sleep(POLL_S)
        time.sleep(POLL_S)

    def destroy_node(self) -> None:
        self._server.destroy()
        self._rig.arm.destroy()
        super().destroy_node()


def main() -> None:
    run_node(Pointer, wind_down=Pointer.wind_down)


if __name__ == "__main__":
    main()
