"""An SO-101 from its URDF to a first move, on simulated Feetech servos.

    python3 so101_first_move.py so101.urdf

The URDF is published in TheRobotStudio/SO-ARM100. For the real arm, see docs/ros.md.
"""

import sys
import tempfile
from pathlib import Path

from geometry_msgs.msg import Point

from ik_som_ros.action import PointAt
from ik_som_ros.files import shipped
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.models.training import train_from_chain
from ik_som_ros.nodes.session import Session
from ik_som_ros.nodes.simulation import wait_until_ready

LINKS = {"base": "base_link", "tip": "gripper_frame_link"}


def main(urdf: str) -> None:
    servo_map = shipped("config/servos_so101.yaml")
    # A session has a ROS domain of its own, so this cannot reach a real arm.
    with tempfile.TemporaryDirectory() as folder, Session() as session:
        model = Path(folder, "so101.npz")
        train_from_chain(read_chain(urdf, **LINKS)).save(model)

        session.start("simulated_arm", servo_map=servo_map, urdf=urdf, **LINKS)
        session.start("servo_driver", servo_map=servo_map, model=model, enable_simulated=True)
        session.start("ik_service", model=model)
        session.start("pointer")
        wait_until_ready(session)

        goal = PointAt.Goal()
        goal.target.point = Point(x=0.25, y=0.05, z=0.2)
        result = session.finish(session.send_goal(PointAt, "point_at", goal)).result
    if not result.ok:
        sys.exit(result.message)
    for name, angle in zip(result.solution.name, result.solution.position, strict=True):
        print(f"{name} {angle:.6f}")


if __name__ == "__main__":
    main(sys.argv[1])
