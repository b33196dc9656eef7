"""PointAt and following, through the IK node, the driver, the serial protocol and the simulated arm."""

import time
from dataclasses import replace

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PointStamped
from rclpy.duration import Duration
from ros_arm import NEAR, POSTURE, off_ray, point_at, point_goal, quaternion, stamped, tip, tip_pose
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from ik_som_ros.action import PointAt
from ik_som_ros.kinematics.obstacles import Box, Obstacles
from ik_som_ros.models.model import Model
from ik_som_ros.msg import DriverStatus
from ik_som_ros.nodes.frames import as_point, xyz
from ik_som_ros.nodes.qos import LATCHED
from ik_som_ros.nodes.simulation import start_simulation, wait_until_ready
from ik_som_ros.solver import Solver
from ik_som_ros.srv import LoadModel

pytestmark = pytest.mark.ros

# A long way round, in short straight lines, so that there is time to interrupt it.
ROUND_TRIPS = [as_point(point) for point in [(0.4, -0.1, 0.7), (0.4, -0.4, 0.7)] * 8]


class Arm:
    def __init__(self, ros, model, **simulated):
        self.ros = ros
        self.states = ros.listen(JointState, "joint_states")
        self.commands = ros.listen(JointTrajectory, "joint_trajectory")
        self.nodes = start_simulation(ros, model, 10.0, tracker_rate=100.0, **simulated)

    def joints(self):
        """From a message sent after this call."""
        heard = len(self.states)
        self.ros.wait_for(lambda: len(self.states) > heard + 2)
        return np.array(self.states[-1].position)

    def holds_still(self):
        before = self.joints()
        time.sleep(0.2)
        return np.array_equal(before, self.joints())

    def start_long_move(self):
        feedback = []
        handle = self.ros.send_goal(PointAt, "point_at", point_goal(NEAR, via=ROUND_TRIPS), feedback.append)
        self.ros.wait_for(lambda: any(each.stage == "moving" and each.progress > 0 for each in feedback))
        return handle

    def follow(self, point):
        """Publish one target until the arm is told to go there."""

        def told():
            self.ros.publisher(PointStamped, "target").publish(stamped(point))
            return self.commands and np.allclose(tip(self.commands[-1].points[0].positions), point, atol=2e-5)

        self.ros.wait_for(told)

    def complains(self, topic, target, words):
        publisher, log = self.ros.publisher(PointStamped, topic), self.nodes["pointer"].output
        before = len(log())
        self.ros.wait_for(lambda: publisher.publish(target) or words in log()[before:])


@pytest.fixture(scope="module")
def module_arm(module_ros, arm_model_path):
    return Arm(module_ros, arm_model_path)


@pytest.fixture
def arm(module_arm):
    assert point_at(module_arm.ros, NEAR, cold=True).ok
    module_arm.commands.clear()
    return module_arm


def test_every_kind_of_goal_moves_the_arm_there(arm):
    pose = tip_pose(POSTURE)
    assert np.allclose(tip(arm.joints()), NEAR, atol=1e-5)
    assert point_at(arm.ros, (3, -1, 1), goal="aim").ok and off_ray(arm.joints(), (3, -1, 1)) < 1e-4
    assert point_at(arm.ros, pose[:3, 3], goal="along", direction=pose[:3, 0]).ok
    assert np.allclose(tip_pose(arm.joints())[:3, ::3], pose[:3, ::3], atol=1e-4)
    assert point_at(arm.ros, pose[:3, 3], goal="pose", orientation=quaternion(pose)).ok
    assert np.allclose(tip_pose(arm.joints()), pose, atol=1e-4)
    other = point_at(arm.ros, NEAR).code ^ 1
    assert point_at(arm.ros, NEAR, code=other).code == other


def test_a_straight_move_keeps_the_fingertip_on_the_line(arm):
    first = len(arm.states) + 2
    assert point_at(arm.ros, (0.4, -0.25, 0.45), straight=True).ok
    assert np.allclose(tip(arm.joints()), (0.4, -0.25, 0.45), atol=1e-5)
    assert np.allclose([tip(state.position)[:2] for state in arm.states[first:]], NEAR[:2], atol=5e-4)


@pytest.mark.parametrize(
    ("point", "details", "status"),
    [
        ((2, 0, 0), {}, "unreachable"),
        ((0.3, -0.3, 0.5), {"frame": "moon"}, "no_transform"),
        ((0.9, -0.25, 0.7), {"straight": True}, "unreachable"),
        ((0.3, -0.3, 0.5), {"corrections": 2}, "no_transform"),
        ((3, 0, 1), {"goal": "aim", "corrections": 2}, "bad_input"),
    ],
)
def test_a_goal_that_cannot_be_met_aborts_before_any_move(arm, point, details, status):
    before = arm.joints()
    ending = arm.ros.finish(arm.ros.send_goal(PointAt, "point_at", point_goal(point, **details)))
    assert (ending.status, ending.result.ok) == (GoalStatus.STATUS_ABORTED, False)
    assert ending.result.status == status, ending.result.message
    assert np.array_equal(before, arm.joints())


def test_cancel_holds(arm):
    handle = arm.start_long_move()
    arm.ros.cancel(handle)
    assert arm.ros.finish(handle).status == GoalStatus.STATUS_CANCELED and arm.holds_still()


def test_a_new_goal_pre_empts(arm):
    handle = arm.start_long_move()
    assert point_at(arm.ros, (0.3, -0.3, 0.5)).ok
    assert arm.ros.finish(handle).result.status == "interrupted"
    assert np.allclose(tip(arm.joints()), (0.3, -0.3, 0.5), atol=1e-5)


def test_after_a_stop_nothing_asked_for_earlier_is_carried_out(arm):
    statuses = arm.ros.listen(DriverStatus, "driver_status", LATCHED)
    handle = arm.start_long_move()
    assert arm.ros.call(Trigger, "stop").success
    assert arm.ros.finish(handle).result.status == "move_failed"
    arm.ros.wait_for(lambda: statuses and statuses[-1].state == DriverStatus.DISABLED)
    arm.complains("target", stamped((0.3, -0.3, 0.5)), "not enabled")
    assert point_at(arm.ros, NEAR).status == "driver_not_ready"
    assert arm.ros.call(Trigger, "enable").success
    wait_until_ready(arm.ros)
    assert arm.holds_still() and not arm.commands


def test_following_is_continuous_and_skips_a_target_that_needs_a_flip(arm, arm_model_path):
    for y in np.linspace(-0.25, -0.4, 31):
        arm.follow((0.4, y, 0.7))
    assert np.abs(np.diff([command.points[0].positions for command in arm.commands], axis=0)).max() < 0.05
    arm.ros.wait_for(lambda: np.allclose(tip(arm.joints()), (0.4, -0.4, 0.7), atol=2e-5))
    solver = Solver.load(arm_model_path)
    points = solver.model.lattice.position[::20]
    followed = solver.solve_many(points, seed=arm.joints(), follow=True)
    across = np.random.default_rng(0).permutation(points[followed.status == "discontinuous"])[0]
    arm.complains("target", stamped(across), "flip")
    assert np.allclose(tip(arm.joints()), (0.4, -0.4, 0.7), atol=2e-5)


@pytest.mark.parametrize("topic", ["target", "clicked_target"])
def test_a_stale_or_unframed_point_moves_nothing(arm, topic):
    before, point = arm.joints(), (0.3, -0.3, 0.5)
    long_ago = (arm.ros.node.get_clock().now() - Duration(seconds=30)).to_msg()
    arm.complains(topic, stamped(point, stamp=long_ago), "max_target_age")
    arm.complains(topic, stamped(point, "moon"), "moon")
    arm.complains(topic, stamped(point, ""), "no frame")
    assert arm.holds_still() and np.array_equal(before, arm.joints())


def test_a_clicked_point_is_aimed_at(arm):
    arm.ros.publisher(PointStamped, "clicked_target").publish(stamped((1.5, -1, 0)))
    arm.ros.wait_for(lambda: off_ray(arm.joints(), (1.5, -1, 0)) < 1e-4)


def test_an_overshoot_into_an_obstacle_is_left_out(ros, learned_model_path, tmp_path):
    model = Model.load(learned_model_path)
    wanted = np.array([0.6, 0.3, 0.0, 0.8, 0.0])
    touch = model.chain.fingertips(wanted)
    wall = Box("wall", (touch[0] + 0.0005, -2, -2), (2, 2, 2))
    learned = replace(model.learned, backlash=np.array([0.02, 0, 0, 0, 0]))
    replace(model, learned=learned, obstacles=Obstacles(boxes=(wall,))).save(tmp_path / "walled.npz")
    arm = Arm(ros, tmp_path / "walled.npz")
    goal = point_goal(touch)
    goal.options.seed = wanted.tolist()
    assert ros.finish(ros.send_goal(PointAt, "point_at", goal)).result.ok
    assert np.allclose(arm.joints(), wanted, atol=1e-6)


def test_a_learned_model_takes_up_backlash_and_corrects_by_the_measured_fingertip(
    ros, learned_model_path, tmp_path
):
    model = Model.load(learned_model_path)
    arm = Arm(ros, learned_model_path)
    truth = ros.listen(PointStamped, "simulation/true_fingertip_tracked")
    ros.wait_for(lambda: truth)
    result = point_at(ros, NEAR, measure=True)
    overshoot = np.sign(result.solution.position) * model.learned.backlash
    assert result.ok and result.miss < 0.003 and model.learned.backlash[0] > 0.002
    assert np.allclose(arm.joints() - result.solution.position, overshoot, atol=1e-6)

    def serve(**changes):
        replace(model, learned=replace(model.learned, **changes)).save(tmp_path / "changed.npz")
        assert ros.call(
            LoadModel, "load_model", LoadModel.Request(path=str(tmp_path / "changed.npz"), force=True)
        ).ok

    # As if the camera had been knocked by 15 mm since the model was learned.
    seen, knocked = xyz(truth[-1].point), model.learned.sensor_pose.copy()
    knocked[2, 3] += 0.015
    serve(sensor_pose=knocked)
    ros.wait_for(lambda: point_at(ros, seen, "tracker", measure=True).miss > 0.01)
    result = point_at(ros, seen, "tracker", corrections=8, accuracy=0.003)
    assert result.ok and result.corrections >= 1
    assert np.linalg.norm(np.subtract(xyz(truth[-1].point), seen)) < 0.005

    knocked[2, 3] += 0.12
    serve(sensor_pose=knocked)
    refused = ros.wait_for(lambda: (last := point_at(ros, NEAR, corrections=3)).miss > 0.1 and last)
    assert (refused.status, refused.corrections) == ("missed", 0)

    serve(calibration="cal-of-other-servos")
    ros.wait_for(lambda: point_at(ros, NEAR).status == "wrong_model")


def test_a_goal_ends_when_the_pointer_is_interrupted_or_the_driver_dies(ros, arm_model_path):
    arm = Arm(ros, arm_model_path)
    handle = arm.start_long_move()
    ending = handle.get_result_async()
    assert arm.nodes["pointer"].stop() == 0
    assert ros.result(ending).result.status == "interrupted" and arm.holds_still()

    ros.start("pointer", "-r", "point_at:=renamed")
    wait_until_ready(ros, "renamed")
    feedback = []
    handle = ros.send_goal(PointAt, "renamed", point_goal(NEAR, via=ROUND_TRIPS), feedback.append)
    ros.wait_for(lambda: any(each.progress for each in feedback))
    arm.nodes.pop("servo_driver").kill()
    assert ros.finish(handle).result.status == "move_failed"
    assert [node.stop() for node in arm.nodes.values()] == [0] * 3
