"""The simulated arm: a controller on a pseudo-terminal, a printed arm's errors, and a tracker."""

from __future__ import annotations

import math
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
from geometry_msgs.msg import PointStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.publisher import Publisher

from ik_som_ros.files import shipped
from ik_som_ros.hardware.ports import simulated_port
from ik_som_ros.hardware.servo_map import read_servo_map
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.nodes.parameters import declare_settings, described
from ik_som_ros.nodes.running import run_node
from ik_som_ros.simulation.printed_arm import Flaws, PrintedArm
from ik_som_ros.simulation.rig import Rig
from ik_som_ros.simulation.tracker import Tracker
from ik_som_ros.simulation.virtual_port import VirtualPort


@dataclass(frozen=True)
class Settings:
    port: str = described("", "The link to make to the pseudo-terminal. Empty means the driver's default.")
    servo_map: str = described("", "Chooses the controller and its wiring. Empty means the shipped arm's.")
    urdf: str = described("", "The arm as drawn. Empty means the shipped arm.")
    base: str = described("", "The URDF's base link. Empty means its root.")
    tip: str = described("", "The URDF's tip link. Empty means its only leaf.")
    seed: int = described(0, "Chooses the arm's errors and the tracker's place.", (0, 2**31 - 1))
    speed: float = described(1.0, "How many times faster than real ones the servos are.", (0.1, 100.0))
    repeatable: bool = described(False, "No backlash, deadband or lag.")
    tracker_frame: str = described("tracker", "The frame of the fingertip's readings.")
    tracker_rate: float = described(30.0, "Readings a second.", (1.0, 1000.0))
    noise: float = described(
        0.001, "The readings' standard deviation along each axis, in metres.", (0.0, 1.0)
    )
    wild_share: float = described(0.05, "The share of readings that are 2 to 20 cm off.", (0.0, 1.0))


class SimulatedArm(Node):
    def __init__(self) -> None:
        super().__init__("simulated_arm")
        self._settings = settings = declare_settings(self, Settings)
        servo_map = read_servo_map(settings.servo_map or shipped("config/servos.yaml"))
        chain = read_chain(
            settings.urdf or shipped("config/arm.urdf"), settings.base or None, settings.tip or None
        )
        self._base_frame = chain.base_frame
        # The wire already rounds each pulse.
        flaws = replace(Flaws().repeatable() if settings.repeatable else Flaws(), resolution=0.0)
        self._arm = PrintedArm(chain, settings.seed, flaws)
        self._tracker = Tracker(settings.seed, settings.noise, settings.wild_share)
        self._rig, self._time = Rig(servo_map, self._arm), time.monotonic()
        self._shafts, self._fingertip = np.full(len(chain.joint_names), math.nan), self._arm.fingertip

        self._seen = self.create_publisher(PointStamped, "fingertip", 10)
        self._true = self.create_publisher(PointStamped, "simulation/true_fingertip", 10)
        self._true_tracked = self.create_publisher(PointStamped, "simulation/true_fingertip_tracked", 10)
        self.create_timer(
            1 / settings.tracker_rate, self._publish, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

        self._port = VirtualPort(self._rig.board, settings.port or simulated_port(), servo_map.baud)
        self._port.after_exchange = lambda data, now: self._step()
        self._plugged_in = ExitStack()
        self._plugged_in.enter_context(self._port)
        self.get_logger().info(f"a simulated {servo_map.controller} controller is on {self._port.path}")

    def destroy_node(self) -> None:
        self._port.closed.wait(1.5)  # A driver that is ending too must not see a pulled cable.
        self._plugged_in.close()
        super().destroy_node()

    def _step(self) -> None:
        now = time.monotonic()
        self._rig.step((now - self._time) * self._settings.speed)
        self._time = now

    def _publish(self) -> None:
        with self._port.lock:
            self._step()
            if not np.allclose(self._arm.shafts, self._shafts, rtol=0, atol=1e-7):
                self._shafts, self._fingertip = self._arm.shafts, self._arm.fingertip
        frame = self._settings.tracker_frame
        self._send(self._seen, frame, self._tracker.measure(self._fingertip))
        self._send(self._true, self._base_frame, self._fingertip)
        self._send(self._true_tracked, frame, self._tracker.exact(self._fingertip))

    def _send(self, publisher: Publisher, frame: str, point: np.ndarray) -> None:
        if publisher.get_subscription_count():
            message = PointStamped()
            message.header.stamp, message.header.frame_id = self.get_clock().now().to_msg(), frame
            message.point.x, message.point.y, message.point.z = point.tolist()
            publisher.publish(message)


def main() -> None:
    run_node(SimulatedArm)


if __name__ == "__main__":
    main()
