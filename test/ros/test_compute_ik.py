"""moveit_msgs/GetPositionIK, with the real message package."""

import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from ros_arm import JOINTS, NEAR, POSTURE, quaternion, tip, tip_pose
from ros_harness import needs
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from ik_som_ros.nodes.frames import as_point

pytestmark = needs("moveit_msgs")


@pytest.fixture(scope="module")
def ik(module_ros, arm_model_path):
    module_ros.start("ik_service", model=arm_model_path, moveit_group="arm")
    return module_ros


def compute(ik, joint_state=None, attached=False, constrained=False, **fields):
    from moveit_msgs.msg import AttachedCollisionObject, JointConstraint, PositionIKRequest
    from moveit_msgs.srv import GetPositionIK

    turn = Quaternion(**dict(zip("xyzw", quaternion(tip_pose(POSTURE)).tolist(), strict=True)))
    pose = PoseStamped(pose=Pose(position=as_point(tip(POSTURE)), orientation=turn))
    request = PositionIKRequest(**{"group_name": "arm", "pose_stamped": pose} | fields)
    request.robot_state.joint_state = joint_state or JointState()
    request.robot_state.attached_collision_objects = [AttachedCollisionObject()] * attached
    request.constraints.joint_constraints = [JointConstraint()] * constrained
    return ik.call(GetPositionIK, "compute_ik", GetPositionIK.Request(ik_request=request))


def test_it_solves_a_pose_and_keeps_the_robots_other_joints(ik):
    state = JointState(name=["head", "elbow"], position=[0.25, 1.0])
    answer = compute(ik, state, ik_link_name="fingertip", avoid_collisions=True)
    angles = dict(zip(answer.solution.joint_state.name, answer.solution.joint_state.position, strict=True))
    assert (answer.error_code.val, angles["head"]) == (1, 0.25)
    assert np.allclose(tip_pose([angles[name] for name in JOINTS]), tip_pose(POSTURE), atol=1e-4)


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        (-15, {"group_name": "leg"}),
        (-16, {"constrained": True}),
        (-17, {"joint_state": JointState(name=JOINTS, position=[0.0])}),
        (-17, {"joint_state": JointState(name=["elbow"], position=[90.0])}),
        (-18, {"ik_link_name": "forearm"}),
        (-21, {"pose_stamped": PoseStamped(header=Header(frame_id="moon"))}),
        (-22, {"avoid_collisions": True, "attached": True}),
        (-31, {"pose_stamped": PoseStamped(pose=Pose(position=Point(x=5.0)))}),
    ],
)
def test_each_failure_has_moveits_code(ik, code, fields):
    assert compute(ik, **fields).error_code.val == code


def test_position_only_is_a_live_parameter(ik):
    def with_position_only(value):
        parameters = [Parameter("position_only", value=value).to_parameter_msg()]
        ik.call(SetParameters, "ik_service/set_parameters", SetParameters.Request(parameters=parameters))
        return compute(ik, pose_stamped=PoseStamped(pose=Pose(position=as_point(NEAR))))

    assert np.allclose(tip(with_position_only(True).solution.joint_state.position), NEAR, atol=1e-5)
    assert with_position_only(False).error_code.val == -31
