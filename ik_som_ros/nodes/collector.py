"""The collector: records joint/fingertip pairs while listening, or drives the arm to get them."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ik_som_ros.action import Collect
from ik_som_ros.collection.campaign import Order, collect
from ik_som_ros.collection.clocks import seconds
from ik_som_ros.collection.recorder import Recorder
from ik_som_ros.collection.settings import PairingSettings
from ik_som_ros.collection.space import read_ranges
from ik_som_ros.errors import IkSomError
from ik_som_ros.msg import CollectorStatus, DriverStatus
from ik_som_ros.nodes.blocking import offloaded
from ik_som_ros.nodes.collector_arm import DrivenArm
from ik_som_ros.nodes.fingertip import SENSOR, TfFingertip, TopicFingertip
from ik_som_ros.nodes.parameters import declare_settings, described
from ik_som_ros.nodes.pointer_links import ArmLink
from ik_som_ros.nodes.qos import LATCHED
from ik_som_ros.nodes.running import run_node, stopping
from ik_som_ros.nodes.tf_adapter import open_transforms
from ik_som_ros.samples.pairs import MAX_JOINTS

REPORT_S, READY_S, SILENCE_S, STOP_S = 0.1, 1.0, 5.0, 3.0


@dataclass(frozen=True)
class Settings(PairingSettings):
    output: str = described("pairs.csv", "The pairs file. An existing one is added to.")
    listen: bool = described(True, "Also record rests outside a Collect goal.")
    joints: tuple[str, ...] = described(
        (), "The joints to record, base first. Empty means all that are heard."
    )
    fingertip_frame: str = described("", "Take the fingertip from this TF frame, not from the topic.")
    sensor_frame: str = described("", "The TF frame to measure in. Empty means the fingertip frame's parent.")
    model: str = described("", "The model whose obstacles are avoided. Empty means the one in service.")
    settle_timeout: float = described(
        2.0, "Seconds to wait at a pose, past max_lag and still_time.", (0.1, 600.0)
    )


class Collector(Node):
    def __init__(self) -> None:
        super().__init__("collector")
        self._settings = settings = declare_settings(self, Settings)
        self._fingertip = self._open_fingertip()
        self._recorder = Recorder(settings.output, settings, settings.joints)
        self._pairer = self._recorder.pairer
        self._driver: Any = None
        self._goal: Any = None
        self._model_in_service = ""
        self._joints_heard = self._started = time.monotonic()
        self._reported, self._said = CollectorStatus(), set[str]()
        self._link, self._worker = ArmLink(self, compensating=False), ThreadPoolExecutor(1)
        self._set_mode()

        self._status = self.create_publisher(CollectorStatus, "collector_status", LATCHED)
        self.create_subscription(JointState, "joint_states", self._on_joints, SENSOR)
        self.create_subscription(DriverStatus, "driver_status", self._on_driver, LATCHED)
        self.create_subscription(String, "model", self._on_model, LATCHED)
        self.create_timer(REPORT_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._server = ActionServer(
            self,
            Collect,
            self.resolve_topic_name("collect"),  # Jazzy does not remap an action by its own name.
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    def _open_fingertip(self) -> TopicFingertip | TfFingertip:
        if frame := self._settings.fingertip_frame:
            return TfFingertip(
                self, open_transforms(self), frame, self._settings.sensor_frame, self._on_reading
            )
        return TopicFingertip(self, self._on_reading)

    def destroy_node(self) -> None:
        if self._goal is not None:
            self._finish_goal(self.executor)
        self._recorder.close()
        self._report()
        self._server.destroy()
        self._link.destroy()
        super().destroy_node()

    def _finish_goal(self, executor: Any) -> None:
        """Spin on, so that the worker can cancel its move and the client can hear how its goal ended."""
        deadline = time.monotonic() + STOP_S
        while time.monotonic() < deadline:
            executor.spin_once(timeout_sec=0.02)
            if self._goal is None:
                deadline = min(deadline, time.monotonic() + REPORT_S)

    def _now(self) -> float:
        """Receive time. Under sim time with no /clock yet, that clock stands at zero and orders nothing."""
        return self.get_clock().now().nanoseconds * 1e-9 or time.time()

    def _on_joints(self, message: Any) -> None:
        self._joints_heard = time.monotonic()
        with self._recorder.lock:
            self._pairer.add_joints(
                message.name, message.position, seconds(message.header.stamp), self._now()
            )

    def _on_reading(self, x: float, y: float, z: float, frame: str, stamp: float) -> None:
        with self._recorder.lock:
            self._pairer.readings.add(x, y, z, frame, stamp, self._now())

    def _on_driver(self, status: Any) -> None:
        self._driver = status
        with self._recorder.lock:
            self._pairer.set_driver(status.state, status.measured, status.calibration)

    def _on_model(self, message: Any) -> None:
        self._model_in_service = message.data

    def _set_mode(self) -> None:
        with self._recorder.lock:
            self._pairer.eager = self._goal is not None
            self._pairer.paused = self._goal is None and not self._settings.listen

    def _tick(self) -> None:
        now = time.monotonic()
        with self._recorder.lock:
            if now - self._joints_heard > self._settings.max_joint_age:
                self._pairer.decide()  # The bag has ended, or the publisher has.
            self._report()
        if now - self._started > SILENCE_S and (trouble := self._deafness()):
            self._warn(trouble)

    def _deafness(self) -> str | None:
        """What keeps any pair from being made, or None."""
        topic, joints = self.resolve_topic_name("joint_states"), self._pairer.joints
        if not joints.names or joints.unheard():
            return f"no position has come on {topic} for {', '.join(joints.unheard()) or 'any joint'}"
        if len(joints.names) > MAX_JOINTS:
            return f"{topic} has {len(joints.names)} joints; name the arm's in the parameter `joints`"
        return self._fingertip.trouble()

    def _warn(self, sentence: str) -> None:
        if sentence not in self._said and len(self._said) < 200:
            self._said.add(sentence)
            self.get_logger().warning(sentence)

    def _report(self) -> None:
        tally, file, failure = self._pairer.tally, self._recorder.file, self._recorder.failure
        reasons = tally.rejected.most_common()
        status = CollectorStatus(
            file=str(file.path),
            pairs=len(file),
            kept=tally.kept,
            rejected=tally.rejected.total(),
            reasons=[reason for reason, _ in reasons],
            reason_counts=[count for _, count in reasons],
            notes=tally.remarks() + [failure] * bool(failure),
        )
        before, self._reported = self._reported, status
        if status == before:
            return
        self._status.publish(status)
        if self._goal is not None:
            progress = min(len(file) / max(self._goal.request.pairs, 1), 1.0)
            self._goal.publish_feedback(Collect.Feedback(progress=progress, status=status))
        for sentence in filter(None, (*tally.notes.values(), failure)):
            self._warn(sentence)
        if (status.file, status.kept, status.rejected) != (before.file, before.kept, before.rejected):
            self.get_logger().info(f"{len(file)} pairs in {file.path}; {tally.summary()}")

    async def _execute(self, goal: Any) -> Any:
        if self._goal is not None:
            goal.abort()
            return Collect.Result(message="already collecting; cancel that goal first", status=self._reported)
        self._goal, problem = goal, ""
        try:
            await offloaded(self, self._worker, self._collect, goal)
        except IkSomError as error:
            problem = str(error)
        finally:
            with self._recorder.lock:
                self._report()
            self._goal = None
            self._set_mode()
        (goal.succeed if not problem else goal.canceled if goal.is_cancel_requested else goal.abort)()
        counts = f"{self._reported.pairs} pairs in {self._reported.file}; {self._pairer.tally.summary()}"
        message = f"{problem}. {counts}" if problem else counts
        return Collect.Result(ok=not problem, message=message, status=self._reported)

    def _collect(self, goal: Any) -> None:
        """Runs in the worker thread."""
        request, settings = goal.request, self._settings
        ranges = read_ranges(request.joint_names, request.lower, request.upper)
        driver = self._ready_driver()
        with self._recorder.lock:
            self._recorder.file.check_fits(self._pairer.joints.names, driver.calibration)
            self._recorder.failure = ""
        limits = read_ranges(driver.joint_names, driver.lower, driver.upper)
        order = Order(request.pairs, limits, driver.calibration, self._model(), ranges, request.taught_poses)
        self._set_mode()
        patience = settings.max_lag + settings.still_time + settings.settle_timeout
        arm = DrivenArm(
            self._link, self._recorder, patience, lambda: goal.is_cancel_requested or stopping.is_set()
        )
        collect(arm, order)

    def _ready_driver(self) -> Any:
        """The driver's status, once all is there. A goal may come before discovery has finished."""
        deadline = max(time.monotonic(), self._started + SILENCE_S) + READY_S
        while problem := self._unreadiness():
            if time.monotonic() > deadline or stopping.is_set():
                raise IkSomError(problem)
            time.sleep(0.05)
        return self._driver

    def _unreadiness(self) -> str | None:
        if self._driver is None:
            return "the servo driver is not running"
        if self._driver.state != DriverStatus.ENABLED:
            return f"the servo driver is not enabled: {self._driver.message}"
        if not (self._settings.model or self._model_in_service) and self.count_publishers("model"):
            return "the IK node has not named its model yet"
        with self._recorder.lock:
            return self._deafness()

    def _model(self) -> Any:
        if not (path := self._settings.model or self._model_in_service):
            return None
        from ik_som_ros.models.model import Model  # Here, as listening needs neither it nor the compiler.

        return Model.load(path)


def main() -> None:
    run_node(Collector)


if __name__ == "__main__":
    main()
