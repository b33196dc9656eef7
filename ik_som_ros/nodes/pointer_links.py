"""The pointer's links to the two nodes that it works through: the IK node and the servo driver."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rclpy.action import ActionClient
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ik_som_ros.action import MoveJoints
from ik_som_ros.calibration.backlash import compensate
from ik_som_ros.errors import IkSomError
from ik_som_ros.msg import DriverStatus, ModelInfo
from ik_som_ros.nodes.blocking import ask, finished
from ik_som_ros.nodes.frames import Frames
from ik_som_ros.nodes.posture import Posture
from ik_som_ros.nodes.qos import LATCHED, pointers_own
from ik_som_ros.nodes.tf_adapter import Transforms
from ik_som_ros.srv import SolveIk, SolveIkPath

ANSWER_TIMEOUT_S = 5.0
POLL_S = 0.02


class NotDone(IkSomError):
    """Why the arm did not point. ``status`` is the word for programs."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


class IkLink:
    """Solves through the IK node, and knows the model that it serves."""

    def __init__(self, node: Node, transforms: Transforms | None) -> None:
        self._transforms = transforms
        self._model: tuple[Any, Frames] | None = None
        self._name = node.resolve_service_name("solve_ik")
        self._single = node.create_client(SolveIk, pointers_own(node, "solve_ik"))
        self._path = node.create_client(SolveIkPath, pointers_own(node, "solve_ik_path"))
        node.create_subscription(ModelInfo, "model_info", self._on_model, LATCHED)

    def _on_model(self, info: Any) -> None:
        self._model = info, Frames(info, self._transforms)

    @property
    def has_frame(self) -> bool:
        """False only for a model from pairs that named no frame."""
        return self._model is None or bool(self._model[0].frame)

    @property
    def discovered(self) -> bool:
        return self._model is not None and self._single.service_is_ready() and self._path.service_is_ready()

    def model(self) -> tuple[Any, Frames]:
        if self._model is None or not self._single.service_is_ready():
            raise NotDone("no_ik_service", f"the IK node is not serving {self._name}")
        return self._model

    def solve(self, request: Any, timeout: float = ANSWER_TIMEOUT_S) -> Any:
        """Answer a SolveIk or SolveIkPath request."""
        client = self._single if isinstance(request, SolveIk.Request) else self._path
        future = client.call_async(request)
        if not finished(future, timeout):
            client.remove_pending_request(future)
            raise NotDone("no_ik_service", f"the IK node did not answer within {timeout:.2g} s")
        return future.result()


class ArmLink:
    """Moves through the driver, taking up the backlash that the model has learned."""

    def __init__(self, node: Node, compensating: bool) -> None:
        self._node = node
        self._compensating = compensating
        self._posture = Posture(node)
        self._status: Any = None
        self._heard = 0.0
        self._last_wanted: dict[tuple[str, ...], np.ndarray] = {}
        self._mover = ActionClient(node, MoveJoints, node.resolve_topic_name("move_joints"))
        self._stream = node.create_publisher(JointTrajectory, "joint_trajectory", 1)
        node.create_subscription(DriverStatus, "driver_status", self._on_status, LATCHED)

    def _on_status(self, status: Any) -> None:
        self._status = status

    @property
    def discovered(self) -> bool:
        """Whether all that a running driver offers has been found. A disabled one may publish no angles."""
        if self._status is None or not self._mover.server_is_ready():
            return False
        return self._status.state != DriverStatus.ENABLED or bool(self._posture.angles)

    def posture(self, info: Any) -> np.ndarray:
        """Where the model's joints are. Raises NotDone unless the driver would move them as expected."""
        status = self._status
        if status is None or not self._mover.server_is_ready():
            raise NotDone("driver_not_ready", "the servo driver is not running")
        if status.state != DriverStatus.ENABLED:
            raise NotDone("driver_not_ready", f"the servo driver is not enabled: {status.message}")
        if missing := [name for name in info.joint_names if name not in status.joint_names]:
            raise NotDone("wrong_model", f"the servo map lacks the model's joints {', '.join(missing)}")
        if info.calibration not in ("", status.calibration):
            raise NotDone(
                "wrong_model",
                "the model was learned under another servo calibration; roll back, or collect and retrain",
            )
        posture = self._posture.of(info.joint_names)
        if posture is None:
            raise NotDone("driver_not_ready", "the arm's posture has not come on joint_states yet")
        return posture

    def stream(self, info: Any, joints: Sequence[float]) -> None:
        """Head for a posture, without waiting."""
        self._stream.publish(self._trajectory(info, [joints], self._compensating))

    def move(
        self,
        info: Any,
        path: Sequence[Sequence[float]],
        on_progress: Callable[[float], None],
        interrupted: Callable[[], bool],
    ) -> None:
        """Move through the postures, and return at the last one, or holding once interrupted."""
        compensating = self._compensating and any(info.backlash)
        outcome = self._send(self._trajectory(info, path, compensating), on_progress, interrupted)
        if outcome.obstructed and compensating and not interrupted():
            # Beside a surface, the overshoot alone can be what is blocked. Without it the arm stops short.
            outcome = self._send(self._trajectory(info, path, False), on_progress, interrupted)
        if not (outcome.ok or interrupted()):
            raise NotDone("move_failed", outcome.message)

    def _send(
        self, trajectory: Any, on_progress: Callable[[float], None], interrupted: Callable[[], bool]
    ) -> Any:
        goal = MoveJoints.Goal(trajectory=trajectory)

        def on_feedback(message: Any) -> None:
            self._heard = time.monotonic()
            on_progress(message.feedback.progress)

        sent = ask(self._node, self._mover.send_goal_async, goal, on_feedback)
        if not finished(sent, ANSWER_TIMEOUT_S):
            sent.add_done_callback(lambda late: late.result().accepted and late.result().cancel_goal_async())
            raise NotDone("move_failed", "the servo driver did not answer")
        handle = sent.result()
        if not handle.accepted:
            raise NotDone("move_failed", "the servo driver refused the move; its log says why")
        return self._outcome(handle, interrupted)

    def _outcome(self, handle: Any, interrupted: Callable[[], bool]) -> Any:
        ending = ask(self._node, handle.get_result_async)
        give_up = None
        self._heard = time.monotonic()
        while not finished(ending, POLL_S):
            if give_up is None and interrupted():
                ask(self._node, handle.cancel_goal_async)
                give_up = time.monotonic() + ANSWER_TIMEOUT_S
            # A restarted driver knows nothing of this move, and starts out disabled.
            if give_up is None and self._status.state != DriverStatus.ENABLED:
                give_up = time.monotonic() + 1.0
            # DDS counts a killed driver as present for a long time, but its feedback ends at once.
            silent = time.monotonic() > self._heard + ANSWER_TIMEOUT_S
            if silent and give_up is None:
                ask(self._node, handle.cancel_goal_async)
            if silent or not self._mover.server_is_ready() or (give_up and time.monotonic() > give_up):
                raise NotDone("move_failed", "the servo driver went away in mid-move")
        return ending.result().result

    def _trajectory(self, info: Any, path: Sequence[Sequence[float]], compensating: bool) -> Any:
        names, command, status = tuple(info.joint_names), self.posture(info), self._status
        order = [status.joint_names.index(name) for name in names]
        lower, upper = np.take(status.lower, order), np.take(status.upper, order)
        trajectory = JointTrajectory(joint_names=list(names))
        for wanted in np.asarray(path):
            if compensating and any(info.backlash):
                # Only the overshoot is cut to the limits: a posture beyond them is for the driver to refuse.
                limits = np.minimum(lower, wanted), np.maximum(upper, wanted)
                command = compensate(command, wanted, info.backlash, *limits, self._last_wanted.get(names))
            else:
                command = wanted
            self._last_wanted = {names: wanted}
            trajectory.points.append(JointTrajectoryPoint(positions=command.tolist()))
        return trajectory

    def destroy(self) -> None:
        self._mover.destroy()
