"""What the servo driver publishes: joint states, its status and diagnostics."""

from __future__ import annotations

import threading
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from sensor_msgs.msg import JointState

from ik_som_ros.hardware.driver import Driver, State, Status
from ik_som_ros.hardware.loop import ControlLoop
from ik_som_ros.msg import DriverStatus
from ik_som_ros.nodes.qos import LATCHED

_DIAGNOSTICS_SECONDS = 1.0  # REP 107
_LEVELS = {State.ENABLED: DiagnosticStatus.OK, State.DISABLED: DiagnosticStatus.WARN}


class Reports:
    def __init__(self, node: Node, driver: Driver, loop: ControlLoop) -> None:
        self._node, self._driver, self._loop = node, driver, loop
        self._joint_states = node.create_publisher(JointState, "joint_states", 10)
        self._status = node.create_publisher(DriverStatus, "driver_status", LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        servo_map = driver.servo_map
        self._joint_message = JointState(name=list(servo_map.joint_names))
        self._status_message = DriverStatus(
            measured=servo_map.wiring.measures,
            calibration=servo_map.fingerprint,
            joint_names=list(servo_map.joint_names),
            lower=servo_map.lower.tolist(),
            upper=servo_map.upper.tolist(),
            park=servo_map.park.tolist(),
        )
        self._lock = threading.Lock()
        self._last: Status | None = None
        self._next_diagnostics, self._link_errors = 0.0, 0
        self._refusals, self._last_refusal = 0, ""

    def refused(self, reason: str) -> None:
        self._refusals, self._last_refusal = self._refusals + 1, reason
        self._node.get_logger().warning(f"refused a move: {reason}", throttle_duration_sec=1.0)

    def publish(self) -> None:
        """Publish what is new. An angle goes out once for each time that the controller confirmed it."""
        with self._lock:
            status, last = self._driver.status, self._last
            self._last = status
            if status is not last and status.angles:
                self._publish_angles(status.angles)
            changed = last is None or (status.state, status.message) != (last.state, last.message)
            if changed:
                self._log(status)
            if changed or (last and status.moving != last.moving):
                message = self._status_message
                message.state, message.message, message.moving = (
                    int(status.state),
                    status.message,
                    status.moving,
                )
                self._status.publish(message)
            if changed or time.monotonic() >= self._next_diagnostics:
                self._next_diagnostics = time.monotonic() + _DIAGNOSTICS_SECONDS
                self._diagnose(status)

    def _publish_angles(self, angles: list[float]) -> None:
        self._joint_message.header.stamp = self._node.get_clock().now().to_msg()
        self._joint_message.position = angles
        self._joint_states.publish(self._joint_message)

    def _log(self, status: Status) -> None:
        if status.state == State.FAULT:
            self._node.get_logger().error(f"fault: {status.message}")
        else:
            self._node.get_logger().info(status.message)

    def _diagnose(self, status: Status) -> None:
        driver, (late, latest) = self._driver, self._loop.jitter()
        level = _LEVELS.get(status.state, DiagnosticStatus.ERROR)
        if driver.link_errors > self._link_errors:
            level = max(level, DiagnosticStatus.WARN)
        self._link_errors = driver.link_errors
        values = {
            "state": status.state.name.lower(),
            "angles": "measured" if self._status_message.measured else "commanded",
            "obstacles": "checked" if driver.mover.guard else "none known",
            "link errors": self._link_errors,
            "refused moves": self._refusals,
            "last refusal": self._last_refusal,
            "priority": "real-time" if self._loop.realtime else "ordinary",
            "rate (Hz)": f"{1 / driver.period:.1f}",
            "jitter p99 (ms)": f"{1000 * late:.3f}",
            "jitter max (ms)": f"{1000 * latest:.3f}",
        }
        report = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=status.message,
            hardware_id=driver.hardware,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[report])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(array)
