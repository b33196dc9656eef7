"""Serving a trajectory action with the driver: start the move, report on it, and answer a cancel."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.executors import Executor
from rclpy.node import Node

from ik_som_ros.action import MoveJoints
from ik_som_ros.collection.clocks import seconds
from ik_som_ros.errors import IkSomError, InputError, ObstacleError
from ik_som_ros.hardware.commands import Trajectory, check_size
from ik_som_ros.hardware.mover import Move
from ik_som_ros.nodes.blocking import offloaded

FEEDBACK_SECONDS = 0.1
STALE_SECONDS = 1.0
KEEP_RESULT_SECONDS = 20  # Every status message lists every kept goal.


def trajectory_from(message: Any, now: float) -> Trajectory:
    """Convert a JointTrajectory. A stamp in the future delays all of its points."""
    check_size(len(message.points))
    for number, point in enumerate(message.points):
        for name in ("velocities", "accelerations"):
            values = getattr(point, name)
            if len(values) not in (0, len(message.joint_names)) or not all(abs(v) < 1e9 for v in values):
                raise InputError(f"point {number} needs no {name}, or a finite one for each joint")
    stamp = seconds(message.header.stamp)
    if stamp and (age := now - stamp - seconds(message.points[-1].time_from_start)) > STALE_SECONDS:
        raise InputError(f"by its stamp the trajectory ended {age:.1f} s ago; a zero stamp means now")
    delay = max(stamp - now, 0.0)
    return Trajectory(
        message.joint_names,
        [point.positions for point in message.points],
        [seconds(point.time_from_start) + delay for point in message.points],
    )


class MoveGoals:
    """The goals under way, of either action. ``start`` begins a move or raises IkSomError."""

    def __init__(
        self, node: Node, start: Callable[[Trajectory], Move], cancel: Callable[[Move], None]
    ) -> None:
        self.node, self._start, self._cancel = node, start, cancel
        self._active: dict[bytes, tuple[Move, threading.Event]] = {}
        self._pool = ThreadPoolExecutor(4)
        self._servers: list[ActionServer] = []
        self.serve(MoveJoints, "move_joints", self._move_joints)

    def serve(self, kind: Any, name: str, execute: Callable[[Any], Any], **callbacks: Any) -> None:
        options = {"cancel_callback": self._on_cancel, "result_timeout": KEEP_RESULT_SECONDS, **callbacks}
        remapped = self.node.resolve_topic_name(name)  # Jazzy does not apply remapping to actions.
        self._servers.append(ActionServer(self.node, kind, remapped, execute, **options))

    def convert(self, message: Any) -> Trajectory:
        return trajectory_from(message, 1e-9 * self.node.get_clock().now().nanoseconds)

    async def follow(self, handle: Any, trajectory: Trajectory, feedback: Callable[[Move], Any]) -> Move:
        """Run a goal's move to its end."""
        if handle.is_cancel_requested:
            raise InputError("cancelled")
        key, move, reported = bytes(handle.goal_id.uuid), self._start(trajectory), threading.Event()

        def watch() -> None:
            while not reported.wait(FEEDBACK_SECONDS):
                handle.publish_feedback(feedback(move))

        self._active[key] = move, reported
        try:
            await offloaded(self.node, self._pool, watch)
        finally:
            del self._active[key]
        return move

    def ended(self) -> list[threading.Event]:
        """Set these once the arm's state is published, so that no result overtakes it."""
        return [reported for move, reported in list(self._active.values()) if move.done]

    @staticmethod
    def conclude(handle: Any, ok: bool) -> None:
        if ok:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()

    def close(self, executor: Executor) -> None:
        """After the last move has ended, tell its client so."""
        for _ in range(10 if self._active else 0):
            executor.spin_once(timeout_sec=0.02)
        self._pool.shutdown()
        for server in self._servers:
            server.destroy()

    def _on_cancel(self, handle: Any) -> CancelResponse:
        if active := self._active.get(bytes(handle.goal_id.uuid)):
            self._cancel(active[0])
        return CancelResponse.ACCEPT

    async def _move_joints(self, handle: Any) -> Any:
        try:
            trajectory = self.convert(handle.request.trajectory)
            move = await self.follow(
                handle, trajectory, lambda move: MoveJoints.Feedback(progress=move.progress)
            )
            result = MoveJoints.Result(ok=move.ok, message=move.message)
        except IkSomError as error:
            result = MoveJoints.Result(
                ok=False, obstructed=isinstance(error, ObstacleError), message=str(error)
            )
        self.conclude(handle, result.ok)
        return result
