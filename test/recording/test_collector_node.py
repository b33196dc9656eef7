"""The collector as a real process: beside the driver and the simulated arm, and beside a playing bag."""

import resource
import signal
import time

import numpy as np
import pytest
from ros_harness import needs
from rosbags.rosbag2 import Reader

from benchmarks.recorded_arm import NAMES, Recording, fingertips, write_bag
from ik_som_ros.files import shipped
from ik_som_ros.hardware.servo_map import read_servo_map
from ik_som_ros.samples import Samples, read_samples, write_samples
from ik_som_ros.simulation.printed_arm import PrintedArm
from ik_som_ros.simulation.tracker import Tracker

pytest.importorskip("rclpy")

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PointStamped, PoseStamped, TransformStamped
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from ik_som_ros.action import Collect
from ik_som_ros.msg import CollectorStatus, DriverStatus
from ik_som_ros.nodes.blocking import ask
from ik_som_ros.nodes.qos import LATCHED

pytestmark = pytest.mark.ros
SERVOS = read_servo_map(shipped("config/servos.yaml"))
RANGES = {"joint_names": ["shoulder_pitch", "elbow"], "lower": [0.0, 0.0], "upper": [1.5, 1.5]}
NAMESPACE = ("-r", "__ns:=/left")


def upstream(*packages):
    def mark(test):
        for each in needs(*packages):
            test = each(test)
        return test

    return mark


class Rig:
    """A driver and a simulated arm in the namespace /left, for one collector after another."""

    def __init__(self, ros):
        self.ros, self.count = ros, 0
        ros.start("simulated_arm", *NAMESPACE, speed=8.0, tracker_rate=60.0)
        ros.start("servo_driver", *NAMESPACE, enable_simulated=True, simulation_speed=8.0)
        self.driver = ros.listen(DriverStatus, "/left/driver_status", LATCHED)
        ros.wait_for(lambda: self.driver and self.driver[-1].state == DriverStatus.ENABLED)

    def collector(self, output, **parameters):
        """Each has its own action name, so that none is mistaken for an earlier one that was killed."""
        self.count += 1
        self.action = f"/left/collect{self.count}"
        renames = ("-r", f"collect:={self.action}")
        return self.ros.start("collector", *NAMESPACE, *renames, output=output, listen=False, **parameters)

    def begin(self, pairs, **goal):
        feedback = []
        return self.ros.send_goal(
            Collect, self.action, Collect.Goal(pairs=pairs, **goal), feedback.append
        ), feedback

    def run_until(self, count, **goal):
        handle, feedback = self.begin(50, **goal)
        self.ros.wait_for(lambda: feedback and feedback[-1].status.pairs >= count, f"{count} pairs", 180)
        return handle, feedback

    def collect(self, pairs, **goal):
        return self.ros.finish(self.begin(pairs, **goal)[0], 180)


@pytest.fixture(scope="module")
def rig(module_ros):
    return Rig(module_ros)


def test_collecting_survives_cancel_ctrl_c_and_sigkill(rig, tmp_path, arm_model_path, arm_chain):
    ros, output = rig.ros, tmp_path / "pairs.csv"
    collector = rig.collector(output, model=arm_model_path)
    handle, feedback = rig.run_until(2)
    assert "already collecting" in rig.collect(5).result.message
    ros.cancel(handle)
    assert ros.finish(handle).status == GoalStatus.STATUS_CANCELED
    assert feedback[-1].progress == feedback[-1].status.pairs / 50

    handle, _ = rig.run_until(len(read_samples(output)) + 1)
    ending = ask(ros.node, handle.get_result_async)
    assert collector.stop(signal.SIGINT) == 0
    ended = ros.result(ending)
    assert ended.status == GoalStatus.STATUS_ABORTED and ended.result.status.pairs == len(
        read_samples(output)
    )

    collector = rig.collector(output, model=arm_model_path)
    _, feedback = rig.run_until(ended.result.status.pairs + 1)
    collector.kill()
    before = read_samples(output)
    assert len(before) >= feedback[-1].status.pairs

    collector = rig.collector(output, model=arm_model_path)
    result = rig.collect(len(before) + 3).result
    assert result.ok and result.status.kept == 3 and collector.stop() == 0
    pairs = read_samples(output)
    np.testing.assert_array_equal(pairs.joints[:-3], before.joints)
    assert (pairs.frame, pairs.calibration, pairs.measured.any()) == ("tracker", SERVOS.fingerprint, False)
    arm = PrintedArm(arm_chain)
    shafts = pairs.joints - pairs.approach * (arm.flaws.backlash + arm.flaws.deadband) / 2
    assert np.median(np.linalg.norm(Tracker().exact(arm.landing(shafts)) - pairs.positions, axis=1)) < 0.0015


def test_without_a_model_it_needs_ranges_and_stops_for_the_driver_or_a_full_disk(rig, tmp_path):
    ros, output = rig.ros, tmp_path / "pairs.csv"
    collector = rig.collector(output)
    ranges = {
        "joint_names": list(SERVOS.joint_names),
        "lower": list(SERVOS.lower),
        "upper": list(SERVOS.upper),
    }
    assert "no pose is known to be safe" in rig.collect(3).result.message
    assert "is not a range" in rig.collect(3, joint_names=["elbow"], lower=[1.0], upper=[0.0]).result.message

    handle, _ = rig.run_until(1, **ranges)
    ros.call(Trigger, "/left/stop")
    assert ros.finish(handle).status == GoalStatus.STATUS_ABORTED
    ros.wait_for(lambda: rig.driver[-1].state == DriverStatus.DISABLED)
    assert ros.call(Trigger, "/left/enable").success

    resource.prlimit(
        collector.pid, resource.RLIMIT_FSIZE, (output.stat().st_size + 30, resource.RLIM_INFINITY)
    )
    result = rig.collect(50, **ranges).result
    assert "cannot write" in result.message and result.status.pairs == len(read_samples(output))
    resource.prlimit(collector.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert rig.collect(result.status.pairs + 1, **ranges).result.ok
    assert collector.stop(signal.SIGTERM) == 0


def test_a_file_from_another_calibration_is_not_added_to(rig, tmp_path):
    output = tmp_path / "pairs.csv"
    write_samples(
        output, Samples(SERVOS.joint_names, np.zeros((1, 5)), [[0, 0, 1]], "tracker", calibration="old")
    )
    collector = rig.collector(output)
    assert f"'old', but '{SERVOS.fingerprint}' is in force" in rig.collect(5, **RANGES).result.message
    second = rig.ros.start("collector", output=output)
    assert second.wait() == 2 and "another collector is writing it" in second.output()
    assert collector.stop() == 0 and len(read_samples(output)) == 1


def play(ros, bag, publish_reading, speed=2.0):
    """What ``ros2 bag play --clock`` does."""
    clock, joints = ros.publisher(Clock, "/clock"), ros.publisher(JointState, "/joint_states")
    with Reader(bag) as reader:
        last = reader.start_time
        for connection, received, data in reader.messages():
            time.sleep((received - last) * 1e-9 / speed)
            last = received
            clock.publish(Clock(clock=Time(nanoseconds=received).to_msg()))
            if connection.topic == "/joint_states":
                joints.publish(deserialize_message(bytes(data), JointState))
            else:
                publish_reading(deserialize_message(bytes(data), PointStamped))


def check_playback(ros, tmp_path, publish_reading, topic="/collector_status"):
    recording, statuses = (
        Recording(4, rest=1.8, move=0.5, lag=0.3),
        ros.listen(CollectorStatus, topic, LATCHED),
    )
    ros.wait_for(lambda: statuses, "the collector")
    play(ros, write_bag(tmp_path / "bag", recording.events()), publish_reading)
    ros.wait_for(lambda: statuses[-1].pairs >= 3, "three pairs")  # Discovery may cost the first rest.
    pairs = read_samples(tmp_path / "pairs.csv")
    assert (pairs.joint_names, pairs.frame) == (NAMES, "camera")
    assert {tuple(joints) for joints in pairs.joints} <= {tuple(pose) for pose in recording.poses}
    np.testing.assert_allclose(pairs.positions, fingertips(pairs.joints), atol=0.002)


def test_listening_to_a_bag_under_sim_time(ros, tmp_path):
    collector = ros.start("collector", output=tmp_path / "pairs.csv", use_sim_time=True)
    poses = ros.publisher(PoseStamped, "/fingertip")

    def as_pose(reading):
        pose = PoseStamped(header=reading.header)
        pose.pose.position = reading.point
        poses.publish(pose)

    check_playback(ros, tmp_path, as_pose)
    assert collector.stop() == 0


@upstream("launch_ros", "ros2launch", "tf2_ros", "tf_transformations")
def test_the_launch_file_records_a_fingertip_from_tf(ros, tmp_path):
    from tf2_msgs.msg import TFMessage

    arguments = [f"output:={tmp_path}/pairs.csv", "fingertip_frame:=tag", "use_sim_time:=true"]
    arguments += ["namespace:=left", "joint_states:=/joint_states"]
    launch = ros.run(["ros2", "launch", "ik_som_ros", "collect.launch.py", *arguments])
    tf = ros.publisher(TFMessage, "/tf")

    def as_transform(reading):
        seen = TransformStamped(header=reading.header, child_frame_id="tag")
        shift = seen.transform.translation
        shift.x, shift.y, shift.z = reading.point.x, reading.point.y, reading.point.z
        tf.publish(TFMessage(transforms=[seen]))

    check_playback(ros, tmp_path, as_transform, "/left/collector_status")
    described = ros.run(
        ["ros2", "param", "describe", "--no-daemon", "--spin-time", "3", "/left/collector", "max_lag"]
    )
    assert (
        described.wait() == 0
        and "Longest delay" in described.output()
        and "Read only: true" in described.output()
    )
    assert launch.stop() == 0
