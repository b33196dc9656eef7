"""The driver and the simulated arm as real ROS processes."""

import math
import signal
import sys
from itertools import pairwise

import pytest
from ros_harness import needs
from workbench import PARK_PULSES, PATHS

pytest.importorskip("rclpy")
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PointStamped
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ik_som_ros.action import MoveJoints
from ik_som_ros.msg import DriverStatus
from ik_som_ros.nodes.qos import LATCHED
from ik_som_ros.simulation.boards.sketch import SketchBoard
from ik_som_ros.simulation.virtual_port import VirtualPort

pytestmark = pytest.mark.ros


def trajectory(*angles, names=("elbow",), seconds=0):
    points = [
        JointTrajectoryPoint(
            positions=angle if isinstance(angle, list) else [angle], time_from_start=Duration(sec=seconds * n)
        )
        for n, angle in enumerate(angles, 1)
    ]
    return JointTrajectory(joint_names=list(names), points=points)


INTO_THE_TORSO = trajectory([1.2, 1.6, -0.26], names=("arm_twist", "elbow", "shoulder_roll"))


class Arm:
    """A client of one driver."""

    def __init__(self, ros, namespace=""):
        self.ros, self.namespace = ros, namespace
        self.statuses = ros.listen(DriverStatus, f"{namespace}/driver_status", LATCHED)
        self.states = ros.listen(JointState, f"{namespace}/joint_states")

    def until(self, state):
        self.ros.wait_for(lambda: self.statuses and self.statuses[-1].state == state, f"state {state}")
        return self.statuses[-1]

    def call(self, name):
        return self.ros.call(Trigger, f"{self.namespace}/{name}")

    def send(self, message, feedback=None):
        goal = MoveJoints.Goal(trajectory=message)
        return self.ros.send_goal(MoveJoints, f"{self.namespace}/move_joints", goal, feedback)

    def move(self, message):
        return self.ros.finish(self.send(message)).result

    def elbow_passes(self, condition):
        self.ros.wait_for(lambda: self.states and condition(self.states[-1].position[3]), "the elbow")


def test_two_simulated_arms_side_by_side(ros, tmp_path):
    for side, kind in (("left", "arduino"), ("right", "maestro")):
        shared = {"port": tmp_path / side, "servo_map": PATHS[kind]}
        ros.start("simulated_arm", "-r", f"__ns:=/{side}", speed=5.0, **shared)
        ros.start(
            "servo_driver", "-r", f"__ns:=/{side}", enable_simulated=True, simulation_speed=5.0, **shared
        )
    left, right = Arm(ros, "/left"), Arm(ros, "/right")
    tips = {
        side: ros.listen(PointStamped, f"/{side}/simulation/true_fingertip") for side in ("left", "right")
    }
    seen, diagnostics = (
        ros.listen(PointStamped, "/left/fingertip"),
        ros.listen(DiagnosticArray, "/diagnostics"),
    )
    status = left.until(DriverStatus.ENABLED)
    right.until(DriverStatus.ENABLED)
    assert status.joint_names[3] == "elbow" and not status.measured and status.calibration

    assert left.move(trajectory(math.pi / 2)).ok
    ros.wait_for(lambda: tips["left"] and tips["left"][-1].point.x > 0.28 and tips["right"] and seen)
    assert abs(tips["right"][-1].point.x) < 0.07 and seen[-1].header.frame_id == "tracker"
    assert "outside its limits" in left.move(trajectory(math.nan)).message

    progress = []
    slow = left.send(trajectory(0.0, seconds=100), lambda feedback: progress.append(feedback.progress))
    ros.wait_for(lambda: len(progress) > 1)
    ros.cancel(slow)
    assert ros.finish(slow).status == GoalStatus.STATUS_CANCELED and 0 < progress[0] <= progress[1] < 1
    slow = left.send(trajectory(0.0, seconds=100))
    ros.wait_for(lambda: left.statuses[-1].moving)
    ros.publisher(JointTrajectory, "/left/joint_trajectory").publish(trajectory(2.0))
    assert "pre-empted" in ros.finish(slow).result.message
    left.elbow_passes(lambda angle: angle == 2.0)

    def reported():
        ours = [array.status[0] for array in diagnostics if array.status[0].name == "/left/servo_driver"]
        return {value.key: value.value for value in ours[-1].values} if ours else {}

    ros.wait_for(lambda: reported().get("refused moves") == "1")
    assert reported()["state"] == "enabled" and {"link errors", "jitter p99 (ms)"} <= reported().keys()
    request = DescribeParameters.Request(names=["port", "rate"])
    described = ros.call(DescribeParameters, "/left/servo_driver/describe_parameters", request).descriptors
    assert (
        all(each.description and each.read_only for each in described) and described[1].floating_point_range
    )
    assert [process.stop() for process in reversed(ros.processes)] == [0] * 4
    assert not (tmp_path / "left").is_symlink()


def test_a_real_port_through_enabling_sigterm_sigkill_and_a_brown_out(ros, tmp_path):
    """With use_sim_time and no /clock throughout, and asked to enable itself, which it must not."""
    seen = []
    with VirtualPort(SketchBoard(), tmp_path / "port", 115200, marked=False) as port:
        port.after_exchange = lambda data, now: seen.append((now, port.board.pulses.get(3)))

        def start():
            # A new name each time, as DDS goes on sending requests to a killed server for a while.
            arm = Arm(ros, f"/life{len(ros.processes)}")
            options = {"port": port.path, "servo_map": PATHS["arduino"], "enable_simulated": True}
            options |= {"model": "none", "use_sim_time": True}
            driver = ros.start("servo_driver", "-r", f"__ns:={arm.namespace}", **options)
            arm.until(DriverStatus.DISABLED)
            return driver, arm

        driver, arm = start()
        assert "enable_at_park" in arm.call("enable").message and not arm.move(trajectory(1.0)).ok
        assert port.board.pulses == {} and not arm.states
        assert arm.call("enable_at_park").success and port.board.pulses == PARK_PULSES

        for number in (signal.SIGTERM, signal.SIGKILL):
            before = port.board.pulses[3]
            arm.send(trajectory(2.2, seconds=20))
            ros.wait_for(lambda before=before: abs(port.board.pulses[3] - before) > 8)
            if number == signal.SIGKILL:
                driver.kill()
            else:
                assert driver.stop(number) == 0 and "leaving this state: holding" in driver.output()
            since = len(seen) + 2
            driver, arm = start()
            assert arm.call("enable").success
            assert len({pulse for _, pulse in seen[since:]}) == 1
        pulses = [pulse for _, pulse in seen if pulse]
        assert port.resets == 1 and max(abs(b - a) for a, b in pairwise(pulses)) <= 21
        assert None not in [pulse for _, pulse in seen[-len(pulses) :]]

        with port.lock:
            port.board.reset(seen[-1][0])
        assert "power" in arm.until(DriverStatus.FAULT).message
        ros.wait_for(lambda: "Now connected" in arm.statuses[-1].message)
        count = len(arm.states)
        assert not arm.call("enable").success and len(arm.states) == count


def test_obstacles_follow_the_model_topic_and_the_nominal_map_drives_no_real_arm(
    ros, tmp_path, arm_model_path
):
    models, arm, real = ros.publisher(String, "model", LATCHED, subscribers=0), Arm(ros), Arm(ros, "/real")
    models.publish(String(data=str(arm_model_path)))
    diagnostics = ros.listen(DiagnosticArray, "/diagnostics")
    with (
        VirtualPort(SketchBoard(), tmp_path / "simulated", 115200) as simulated,
        VirtualPort(SketchBoard(), tmp_path / "real", 115200, marked=False) as port,
    ):
        driver = ros.start("servo_driver", port=simulated.path, enable_simulated=True)
        ros.start("servo_driver", "-r", "__ns:=/real", port=port.path)
        real.until(DriverStatus.DISABLED)
        assert "its own servo_map" in real.call("enable_at_park").message
        arm.until(DriverStatus.ENABLED)
        ros.wait_for(
            lambda: any(v.value == "checked" for d in diagnostics for v in d.status[0].values), timeout=200
        )
        assert "touches the box torso" in arm.move(INTO_THE_TORSO).message
        models.publish(String(data=str(PATHS["arduino"])))
        ros.wait_for(lambda: "keeping the present obstacles" in driver.output())
        assert "torso" in arm.move(INTO_THE_TORSO).message and arm.move(trajectory(0.05)).ok


def test_a_real_arm_is_not_enabled_until_its_obstacles_are_known(ros, tmp_path, arm_model_path):
    arm = Arm(ros)
    with VirtualPort(SketchBoard(), tmp_path / "real", 115200, marked=False) as port:
        ros.start("servo_driver", port=port.path, servo_map=PATHS["arduino"])
        arm.until(DriverStatus.DISABLED)
        assert "model:=none" in arm.call("enable_at_park").message and port.board.pulses == {}
        ros.publisher(String, "model", LATCHED).publish(String(data=str(arm_model_path)))
        ros.wait_for(lambda: arm.call("enable_at_park").success, timeout=200)
        assert "torso" in arm.move(INTO_THE_TORSO).message


ENDLESS_LOADING = """
from ik_som_ros.nodes import running, servo_driver
servo_driver.read_guard = lambda *_: print("loading") or running.stopping.wait() and None
servo_driver.main()
"""


def test_a_loading_model_delays_no_command_or_cancel_and_an_old_command_is_refused(ros, tmp_path):
    arm = Arm(ros)
    with VirtualPort(SketchBoard(), tmp_path / "port", 115200) as port:
        options = ["--ros-args", "-p", f"port:={port.path}", "-p", "enable_simulated:=true"]
        driver = ros.run([sys.executable, "-c", ENDLESS_LOADING, *options])
        arm.until(DriverStatus.ENABLED)
        slow = arm.send(trajectory(2.0, seconds=100))
        ros.publisher(String, "model", LATCHED).publish(String(data="next.npz"))
        ros.wait_for(lambda: "loading" in driver.output())
        ros.cancel(slow)
        assert ros.finish(slow).status == GoalStatus.STATUS_CANCELED
        ros.publisher(JointTrajectory, "joint_trajectory").publish(trajectory(0.1))
        arm.elbow_passes(lambda angle: angle == 0.1)

        replayed = trajectory(1.0, seconds=1)
        replayed.header.stamp.sec = arm.states[-1].header.stamp.sec - 60
        assert "s ago" in arm.move(replayed).message


def test_a_bad_servo_map_is_one_line(ros, tmp_path):
    driver = ros.start("servo_driver", servo_map=tmp_path / "absent.yaml")
    assert driver.wait() == 2 and driver.output().strip().endswith("absent.yaml: no such file")


class TestFollowJointTrajectory:
    pytestmark = needs("control_msgs")

    def test_as_moveit_uses_it(self, ros):
        from control_msgs.action import FollowJointTrajectory as Follow
        from control_msgs.msg import JointTolerance

        def send(message, feedback=None, **fields):
            return ros.send_goal(
                Follow, "arm_controller/follow", Follow.Goal(trajectory=message, **fields), feedback
            )

        ros.start("simulated_arm", speed=5.0)
        remap = ("-r", "follow_joint_trajectory:=arm_controller/follow")
        ros.start("servo_driver", *remap, enable_simulated=True, simulation_speed=5.0)
        arm, feedback = Arm(ros), []
        arm.until(DriverStatus.ENABLED)
        for bad in (
            trajectory(0.5, names=["knee"]),
            trajectory([0.5, 0.5]),
            trajectory(0.5, 0.6),
            trajectory(9.0),
        ):
            assert not send(bad).accepted
        tight = [JointTolerance(name="elbow", position=1e-6)]
        done = ros.finish(send(trajectory(0.2, 0.5, seconds=1), feedback.append, goal_tolerance=tight))
        assert (done.status, done.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0)
        assert 0 < feedback[-1].actual.positions[0] <= 0.5 and feedback[-1].joint_names == ["elbow"]
        arm.elbow_passes(lambda angle: angle == 0.5)

        late = ros.finish(send(trajectory(2.0), goal_time_tolerance=Duration(nanosec=1000)))
        assert late.status == GoalStatus.STATUS_ABORTED and "speed caps" in late.result.error_string
        first, second = send(trajectory(2.0, seconds=100)), send(trajectory(0.0, seconds=100))
        assert ros.finish(first).status == GoalStatus.STATUS_ABORTED
        ros.cancel(second)
        assert ros.finish(second).status == GoalStatus.STATUS_CANCELED
        third = send(trajectory(2.0, seconds=100))
        arm.call("stop")
        assert ros.finish(third).status == GoalStatus.STATUS_ABORTED
