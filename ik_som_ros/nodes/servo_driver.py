"""The servo driver node. It alone owns the port, and it alone decides what is safe."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import Executor
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from ik_som_ros.errors import HardwareError, IkSomError, InputError
from ik_som_ros.files import shipped
from ik_som_ros.hardware.commands import Trajectory
from ik_som_ros.hardware.connection import Connector
from ik_som_ros.hardware.driver import Driver, State
from ik_som_ros.hardware.guard import NO_MODEL, read_guard
from ik_som_ros.hardware.loop import ControlLoop
from ik_som_ros.hardware.mover import Move
from ik_som_ros.hardware.ports import simulated_port
from ik_som_ros.hardware.priority import take_short_turns
from ik_som_ros.hardware.servo_map import read_servo_map
from ik_som_ros.nodes.driver_reports import Reports
from ik_som_ros.nodes.lanes import split
from ik_som_ros.nodes.move_actions import MoveGoals
from ik_som_ros.nodes.parameters import declare_settings, described
from ik_som_ros.nodes.qos import LATCHED
from ik_som_ros.nodes.running import run_node


@dataclass(frozen=True)
class Settings:
    port: str = described("", "The serial port, best under /dev/serial/by-id. Empty means the simulator's.")
    servo_map: str = described("", "The servo map. Empty means the shipped arm's, on the simulator only.")
    model: str = described(
        "", "The model whose obstacles to avoid, or `none`. The topic `model` overrides it."
    )
    rate: float = described(
        50.0, "Updates a second, lowered if the baud rate cannot carry them.", (5.0, 200.0)
    )
    realtime: bool = described(True, "Give the control loop real-time priority, if `ulimit -r` allows.")
    enable_simulated: bool = described(False, "Enable once at start, if the port is our simulator's.")
    simulation_speed: float = described(
        1.0, "Run this much faster, if the port is our simulator's.", (0.1, 100.0)
    )


class ServoDriver(Node):
    def __init__(self) -> None:
        super().__init__("servo_driver")
        settings = declare_settings(self, Settings)
        servo_map = read_servo_map(settings.servo_map or shipped("config/servos.yaml"))
        port = settings.port or str(simulated_port())
        connect = Connector(port, servo_map.controller, servo_map.baud, servo_map.channels)
        self._driver = Driver(servo_map, connect, settings.rate, settings.simulation_speed)
        self._obstacles_known = settings.model == NO_MODEL
        if settings.model not in ("", NO_MODEL):
            self._load(settings.model)
        self._calibrated = bool(settings.servo_map)
        self._enable_simulated = settings.enable_simulated
        self._loop = ControlLoop(self._driver, self._after_tick, settings.realtime)
        self._reports = Reports(self, self._driver, self._loop)
        self._goals = MoveGoals(self, self._start, self._driver.cancel)
        self._serve_moveit()
        self._listen()
        gc.freeze()  # A full collection of all that start-up made would stall the loop for several periods.
        take_short_turns()  # The loop and the executors inherit this.
        self._loop.start()

    def executors(self) -> list[Executor]:
        """A stop never waits behind a long trajectory, and nothing waits behind a model that is loading."""
        self._executors = split(self, self._switches, self._stream, self._loading)
        return self._executors

    def wind_down(self) -> None:
        """Brake at once, as a busy executor may take seconds to end."""
        self._driver.stop()

    def destroy_node(self) -> None:
        self._loop.end()
        self._after_tick()
        self._goals.close(self._executors[0])
        super().destroy_node()

    def _listen(self) -> None:
        self._switches, self._stream, self._loading = (MutuallyExclusiveCallbackGroup() for _ in range(3))
        requests: dict[str, Callable[[], str]] = {
            "enable": partial(self._enable, at_park=False),
            "enable_at_park": partial(self._enable, at_park=True),
            "stop": self._driver.stop,
            "limp": self._driver.limp,
        }
        for name, request in requests.items():
            self.create_service(Trigger, name, partial(self._trigger, request), callback_group=self._switches)
        # A depth of one: the newest command wins, and no queue builds.
        self.create_subscription(
            JointTrajectory, "joint_trajectory", self._on_trajectory, 1, callback_group=self._stream
        )
        self.create_subscription(String, "model", self._on_model, LATCHED, callback_group=self._loading)

    def _serve_moveit(self) -> None:
        try:
            from ik_som_ros.nodes.control_adapter import TrajectoryFollower
        except ImportError:
            self.get_logger().info("control_msgs is not installed, so follow_joint_trajectory is not served")
        else:
            TrajectoryFollower(self._goals, self._driver)

    def _after_tick(self) -> None:
        if self._enable_simulated and self._driver.status.state == State.DISABLED:
            self._enable_simulated = False
            if self._driver.simulated:
                with suppress(IkSomError):  # The status has the reason.
                    self._driver.enable(at_park=True)
        ended = self._goals.ended()
        self._reports.publish()
        for reported in ended:
            reported.set()

    def _enable(self, at_park: bool) -> str:
        driver = self._driver
        if not driver.hardware:
            raise HardwareError(f"no controller is connected: {driver.status.message}")
        if not (driver.simulated or self._calibrated):
            raise InputError("a real arm needs its own servo_map; make one with `ik-som calibrate-servos`")
        if not (driver.simulated or self._obstacles_known):
            raise InputError(
                "no model has given this arm's obstacles. Start with its model, or with "
                f"model:={NO_MODEL} to move it unchecked."
            )
        return driver.enable(at_park)

    def _trigger(self, request: Callable[[], str], _: Any, response: Any) -> Any:
        try:
            response.message, response.success = request(), True
        except IkSomError as error:
            response.message = str(error)
        self._reports.publish()
        return response

    def _start(self, trajectory: Trajectory) -> Move:
        received = time.monotonic()
        try:
            move = self._driver.move(trajectory)
        except IkSomError as error:
            self._reports.refused(str(error))
            raise
        self._loop.hurry(received)
        return move

    def _on_trajectory(self, message: Any) -> None:
        if not message.points:
            self._driver.cancel()
            return
        try:
            trajectory = self._goals.convert(message)
        except InputError as error:
            self._reports.refused(str(error))
            return
        with suppress(IkSomError):
            self._start(trajectory)

    def _on_model(self, message: Any) -> None:
        try:
            self._load(message.data)
        except IkSomError as error:
            self.get_logger().error(f"keeping the present obstacles: {error}")

    def _load(self, path: str) -> None:
        mover = self._driver.mover
        # A model that knows no obstacles has not removed any from the room.
        mover.guard = read_guard(path, self._driver.servo_map.joint_names) or mover.guard
        self._obstacles_known = True


def main() -> None:
    run_node(ServoDriver, ServoDriver.executors, ServoDriver.wind_down)


if __name__ == "__main__":
    main()
