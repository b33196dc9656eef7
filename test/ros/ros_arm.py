"""Messages for the shipped arm, and its forward kinematics by Pinocchio, which shares no code with ours."""

from functools import cache

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Quaternion, Vector3
from std_msgs.msg import Header

from ik_som_ros.action import PointAt
from ik_som_ros.files import shipped
from ik_som_ros.msg import IkOptions
from ik_som_ros.nodes.frames import as_point
from ik_som_ros.srv import SolveIk

JOINTS = ["shoulder_pitch", "shoulder_roll", "arm_twist", "elbow", "wrist"]
POSTURE = [0.6, 0.4, 0.2, 1.1, 0.3]
NEAR = (0.4, -0.25, 0.7)


@cache
def _pinocchio():
    pin = pytest.importorskip("pinocchio")
    model = pin.buildModelFromUrdf(str(shipped("config/arm.urdf")))
    return pin, model, model.createData()


def tip_pose(joints):
    pin, model, data = _pinocchio()
    pin.framesForwardKinematics(model, data, np.array(joints))
    return data.oMf[model.getFrameId("fingertip")].homogeneous.copy()


def tip(joints):
    return tip_pose(joints)[:3, 3]


def off_ray(joints, point):
    """The angle between the finger, which is the tip's x, and the way to a point."""
    pose = tip_pose(joints)
    way = point - pose[:3, 3]
    return np.arctan2(np.linalg.norm(np.cross(pose[:3, 0], way)), pose[:3, 0] @ way)


def quaternion(pose):
    return _pinocchio()[0].Quaternion(pose[:3, :3]).coeffs().copy()


def stamped(point, frame="base_link", stamp=None):
    header = Header(frame_id=frame, stamp=stamp) if stamp else Header(frame_id=frame)
    return PointStamped(header=header, point=as_point(point))


def asking(kind, point, frame="", stamp=None, direction=(0, 0, 0), orientation=(0, 0, 0, 1), **options):
    """A request or goal of any of the types that take one target."""
    return kind(
        target=stamped(point, frame, stamp),
        direction=Vector3(**dict(zip("xyz", map(float, direction), strict=True))),
        orientation=Quaternion(**dict(zip("xyzw", map(float, orientation), strict=True))),
        options=IkOptions(**options),
    )


def solve(ros, point, frame="", service="solve_ik", **details):
    return ros.call(SolveIk, service, asking(SolveIk.Request, point, frame, **details))


def point_goal(point, frame="", **details):
    ours = {
        name: details.pop(name)
        for name in ("via", "straight", "measure", "corrections", "accuracy")
        if name in details
    }
    goal = asking(PointAt.Goal, point, frame, **details)
    for name, value in ours.items():
        setattr(goal, name, value)
    return goal


def point_at(ros, point, frame="", action="point_at", **details):
    return ros.finish(ros.send_goal(PointAt, action, point_goal(point, frame, **details))).result
