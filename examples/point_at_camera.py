"""Keep the finger aimed at what a camera sees, such as an ArUco or AprilTag marker.

    python3 point_at_camera.py --ros-args -r seen:=/marker/pose

The camera's frame must be on TF, or be the sensor that the model was learned with.
"""

import signal
import time
from typing import Any

import rclpy
from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions

from ik_som_ros.action import PointAt

PATIENCE_S = 15.0  # A pointer that dies in mid-move never answers.


class PointAtCamera(Node):
    def __init__(self) -> None:
        super().__init__("point_at_camera")
        self.pointer = ActionClient(self, PointAt, "point_at")
        self.busy_until = 0.0
        self.create_subscription(PoseStamped, "seen", self.on_seen, qos_profile_sensor_data)

    async def aim(self, seen: Any) -> None:
        # The header goes along, so that the pointer uses the camera's pose at the time of the picture.
        goal = PointAt.Goal(target=PointStamped(header=seen.header, point=seen.pose.position))
        goal.options.goal = "aim"
        handle = await self.pointer.send_goal_async(goal)
        result = (await handle.get_result_async()).result
        self.get_logger().info("pointing at it" if result.ok else result.message, throttle_duration_sec=1)
        self.busy_until = 0.0

    def on_seen(self, seen: Any) -> None:
        """What is seen during a move is dropped, so the arm never works through old sightings."""
        if time.monotonic() > self.busy_until and self.pointer.server_is_ready():
            self.busy_until = time.monotonic() + PATIENCE_S
            self.executor.create_task(self.aim, seen)


def main() -> None:
    # A KeyboardInterrupt could land in the middle of rclpy's own work, so a signal only asks the loop to end.
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    executor.add_node(PointAtCamera())
    while not signals:
        executor.spin_once(timeout_sec=0.1)


if __name__ == "__main__":
    main()
