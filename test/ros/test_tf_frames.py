"""Targets and the fingertip through real tf2, and the learned sensor pose on TF."""

from contextlib import suppress

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Quaternion, TransformStamped, Vector3
from rclpy.duration import Duration
from rclpy.time import Time
from ros_arm import NEAR, POSTURE, point_at, quaternion, solve, stamped, tip, tip_pose
from ros_harness import needs
from sensor_msgs.msg import JointState

from ik_som_ros.models.model import Model
from ik_som_ros.nodes.frames import xyz, xyzw
from ik_som_ros.nodes.simulation import start_simulation, wait_until_ready

pytestmark = needs("tf2_ros", "tf_transformations")

# A quarter turn about z, one metre out.
T_BASE_CAMERA = np.array([[0, -1, 0, 1], [1, 0, 0, 0], [0, 0, 1, 0.5], [0, 0, 0, 1.0]])


@pytest.fixture
def tf2():
    import tf2_ros

    return tf2_ros


def transform(parent, child, T, stamp):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, stamp
    message.transform.translation = Vector3(**dict(zip("xyz", T[:3, 3].tolist(), strict=True)))
    message.transform.rotation = Quaternion(**dict(zip("xyzw", quaternion(T).tolist(), strict=True)))
    return message


def shifted(*shift):
    T = np.eye(4)
    T[:3, 3] = shift
    return T


def now(ros, ago=0.0):
    return (ros.node.get_clock().now() - Duration(seconds=ago)).to_msg()


def test_a_pose_in_a_static_frame(ros, tf2, arm_model_path):
    ros.start("ik_service", model=arm_model_path)
    pose = np.linalg.inv(T_BASE_CAMERA) @ tip_pose(POSTURE)
    missing = solve(ros, pose[:3, 3], "camera")
    assert missing.status == "no_transform" and "'camera'" in missing.message
    tf2.StaticTransformBroadcaster(ros.node).sendTransform(
        transform("base_link", "camera", T_BASE_CAMERA, now(ros))
    )
    ros.wait_for(lambda: solve(ros, pose[:3, 3], "camera").ok)
    answer = solve(ros, pose[:3, 3], "camera", goal="pose", orientation=quaternion(pose), stamp=now(ros))
    assert np.allclose(tip_pose(answer.solution.position), tip_pose(POSTURE), atol=1e-4)


def test_a_moving_frame_is_taken_at_the_targets_stamp_until_it_goes_stale(ros, tf2, arm_model_path):
    ros.start("ik_service", model=arm_model_path, max_transform_age=1.0)
    broadcaster = tf2.TransformBroadcaster(ros.node)

    def halfway():
        end = ros.node.get_clock().now()
        start, middle = (end - Duration(seconds=ago) for ago in (0.002, 0.001))
        for stamp, z in ((start, 0.0), (end, 0.1)):
            broadcaster.sendTransform(transform("base_link", "cart", shifted(0, 0, z), stamp.to_msg()))
        answer = solve(ros, NEAR, "cart", stamp=middle.to_msg())
        return answer.ok and answer

    assert np.allclose(tip(ros.wait_for(halfway).solution.position), np.add(NEAR, (0, 0, 0.05)), atol=1e-4)
    assert solve(ros, NEAR, "cart", stamp=now(ros, ago=100)).status == "no_transform"
    assert solve(ros, NEAR, "cart", stamp=type(now(ros))(sec=-1)).status == "no_transform"
    ros.wait_for(lambda: "stale" in solve(ros, NEAR, "cart").message)


def test_the_pointer_takes_frames_and_the_fingertip_from_tf(ros, tf2, arm_model_path):
    nodes = start_simulation(ros, arm_model_path, 10.0, tracker_rate=100.0)
    nodes["pointer"].stop()
    pointer = ros.start("pointer", fingertip_frame="marker", max_lag=0.3)
    wait_until_ready(ros)
    states, broadcaster = ros.listen(JointState, "joint_states"), tf2.TransformBroadcaster(ros.node)
    tf2.StaticTransformBroadcaster(ros.node).sendTransform(
        transform("base_link", "camera", T_BASE_CAMERA, now(ros))
    )

    def camera(seen):
        T = np.linalg.inv(T_BASE_CAMERA) @ shifted(*xyz(seen.point))
        broadcaster.sendTransform(transform("camera", "marker", T, seen.header.stamp))
        broadcaster.sendTransform(transform("base_link", "frozen", np.eye(4), Time(seconds=1000).to_msg()))

    truth = ros.listen(PointStamped, "simulation/true_fingertip")
    ros.node.create_subscription(PointStamped, "simulation/true_fingertip", camera, 10)
    target = (np.linalg.inv(T_BASE_CAMERA) @ (*NEAR, 1))[:3]
    assert (
        ros.wait_for(lambda: (last := point_at(ros, target, "camera", measure=True)).ok and last).miss > 0.01
    )
    result = point_at(ros, target, "camera", corrections=10, accuracy=0.003)
    assert result.ok and np.linalg.norm(np.subtract(xyz(truth[-1].point), NEAR)) < 0.0031

    before, publisher = list(states[-1].position), ros.publisher(PointStamped, "target")
    ros.wait_for(
        lambda: publisher.publish(stamped((0.3, -0.3, 0.5), "frozen")) or "stale" in pointer.output()
    )
    assert list(states[-1].position) == before


def test_the_learned_sensor_pose_is_published_without_giving_a_frame_two_parents(
    ros, tf2, learned_model_path
):
    from tf_transformations import quaternion_matrix

    ros.start("ik_service", model=learned_model_path)
    learned, buffer = Model.load(learned_model_path).learned.sensor_pose, tf2.Buffer()
    tf2.TransformListener(buffer, ros.node)

    def on_tf(frame, expected):
        with suppress(tf2.TransformException):
            found = buffer.lookup_transform("base_link", frame, Time()).transform
            return np.allclose(
                shifted(*xyz(found.translation)) @ quaternion_matrix(xyzw(found.rotation)), expected
            )

    ros.wait_for(lambda: on_tf("tracker", learned))
    # A camera driver that starts later, and makes the sensor's frame a child of its own.
    tf2.StaticTransformBroadcaster(ros.node).sendTransform(
        transform("housing", "tracker", T_BASE_CAMERA, now(ros))
    )
    ros.wait_for(
        lambda: on_tf("housing", learned @ np.linalg.inv(T_BASE_CAMERA)) and on_tf("tracker", learned)
    )
    # Somebody's own measurement of where the camera is.
    tf2.StaticTransformBroadcaster(ros.node).sendTransform(transform("wall", "housing", np.eye(4), now(ros)))
    tf2.StaticTransformBroadcaster(ros.node).sendTransform(
        transform("wall", "base_link", np.eye(4), now(ros))
    )
    ros.wait_for(lambda: on_tf("tracker_learned", learned) and on_tf("tracker", T_BASE_CAMERA))
