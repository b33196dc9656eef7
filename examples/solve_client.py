"""Ask the IK node for the joints that put the fingertip on a point. Nothing moves.

python3 solve_client.py 0.4 -0.2 0.7
"""

import sys

import rclpy
from rclpy.utilities import remove_ros_args

from ik_som_ros.nodes.qos import DEEP_QUEUE
from ik_som_ros.srv import SolveIk


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("solve_client")
    # With ROS's default queue, the answers to other clients could crowd out ours.
    client = node.create_client(SolveIk, "solve_ik", qos_profile=DEEP_QUEUE)
    if not client.wait_for_service(timeout_sec=30):
        sys.exit("the IK node is not running")

    request = SolveIk.Request()
    point = request.target.point
    point.x, point.y, point.z = map(float, remove_ros_args()[1:])
    future = client.call_async(request)
    rclpy.spin_until_future_complete(node, future, timeout_sec=30)
    answer = future.result()
    rclpy.shutdown()

    if not (answer and answer.ok):
        sys.exit(answer.message if answer else "the IK node did not answer")
    for name, angle in zip(answer.solution.name, answer.solution.position, strict=True):
        print(f"{name} {angle:.6f}")


if __name__ == "__main__":
    main()
