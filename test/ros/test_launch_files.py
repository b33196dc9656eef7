"""The launch files under the real `ros2 launch`, and every `ros2` command that docs/ros.md prints."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml
from ros_arm import NEAR, point_at, solve, tip
from ros_harness import needs
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from ik_som_ros.files import shipped
from ik_som_ros.msg import DriverStatus
from ik_som_ros.nodes.qos import LATCHED
from ik_som_ros.nodes.simulation import wait_until_ready

pytestmark = needs("launch_ros", "ros2launch", "ros2service", "ros2action", "ros2param", "ros2topic")
MANUAL = Path(__file__).parents[2] / "docs/ros.md"


def launch(ros, *arguments, file="bringup.launch.py"):
    return ros.run(["ros2", "launch", "ik_som_ros", file, *arguments])


def ends_cleanly(process):
    code, printed = process.stop(), process.output()
    return code == 0 and printed.count("process started") == printed.count("finished cleanly") > 0


def documented_commands():
    """Each command of the manual's console blocks, with the text shown after it."""
    blocks = re.findall(r"```console\n(.*?)```", MANUAL.read_text().replace("\\\n", ""), re.DOTALL)
    steps = [step.splitlines() for block in blocks for step in block.split("$ ")[1:]]
    return [(shlex.split(step[0]), step[1:]) for step in steps]


@pytest.mark.timeout(600)
def test_bringup_with_no_arguments_does_what_the_manual_shows(ros, printed_arm_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pairs.csv").write_bytes(printed_arm_pairs.read_bytes())
    bringup = launch(ros)
    wait_until_ready(ros)
    commands = documented_commands()
    assert {words[1] for words, _ in commands} >= {"service", "action", "param", "topic"}
    for words, shown in commands:
        # The daemon would outlive the test.
        command = ros.run(words + ["--no-daemon", "--spin-time", "3"] * (words[1] == "param"))
        assert command.wait(200) == 0, command.output()
        for piece in (piece.strip() for line in shown for piece in line.split("…")):
            assert piece in command.output(), words
    assert ends_cleanly(bringup), bringup.output()


def test_two_arms_side_by_side(ros):
    launches = [launch(ros, f"namespace:={side}") for side in ("left", "right")]
    states = {side: ros.listen(JointState, f"{side}/joint_states") for side in ("left", "right")}
    for side in states:
        wait_until_ready(ros, f"{side}/point_at")
    assert point_at(ros, NEAR, "left/base_link", action="left/point_at").ok
    ros.wait_for(lambda: np.allclose(tip(states["left"][-1].position), NEAR, atol=1e-5))
    assert not np.any([state.position for state in states["right"]])
    assert solve(ros, NEAR, "left/base_link", service="right/solve_ik").status == "no_transform"
    assert all(ends_cleanly(each) for each in launches)


def test_a_given_port_starts_no_simulator(ros, arm_model_path, tmp_path):
    (tmp_path / "mine.yaml").write_text("/**/pointer:\n  ros__parameters: {click_goal: reach}\n")
    files = {
        "model": arm_model_path,
        "servo_map": shipped("config/servos.yaml"),
        "params_file": tmp_path / "mine.yaml",
    }
    bringup = launch(
        ros, f"port:={tmp_path / 'unplugged'}", *(f"{name}:={path}" for name, path in files.items())
    )
    statuses = ros.listen(DriverStatus, "driver_status", LATCHED)
    ros.wait_for(lambda: statuses and "unplugged" in statuses[-1].message)
    assert solve(ros, NEAR).ok and point_at(ros, NEAR).status == "driver_not_ready"
    assert not ros.call(Trigger, "enable_at_park").success
    assert ends_cleanly(bringup) and "simulated_arm" not in bringup.output()


def test_the_shipped_model_never_points_another_arm(ros, tmp_path):
    bringup = launch(ros, f"port:={tmp_path / 'unplugged'}", f"servo_map:={shipped('config/servos.yaml')}")
    ros.wait_for(lambda: "does not exist" in bringup.output())
    assert ends_cleanly(bringup) and "model:=" in bringup.output() and "ik_service" not in bringup.output()


def test_a_node_that_refuses_to_start_ends_the_launch(ros, tmp_path):
    bringup = launch(ros, f"model:={tmp_path / 'absent.npz'}")
    assert bringup.wait() >= 0 and "absent.npz: no such file" in bringup.output()


def test_the_calls_printed_for_collecting_and_for_a_first_move(ros, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = "/**:\n  ros__parameters: {speed: 10.0, simulation_speed: 10.0, tracker_rate: 100.0}\n"
    (tmp_path / "quick.yaml").write_text(quick)
    launches = [
        launch(ros, "params_file:=quick.yaml"),
        launch(ros, "output:=pairs.csv", file="collect.launch.py"),
    ]
    wait_until_ready(ros)
    pages = "".join(MANUAL.with_name(name).read_text() for name in ("first-arm.md", "recording.md"))
    calls = re.findall(r"ros2 (?:service call|action send_goal)[^`\n]*", pages.replace("\\\n", ""))
    assert len(calls) > 5
    for number, call in enumerate(sorted(calls, key=lambda call: "/stop" in call or "/limp" in call)):
        command = ros.run(shlex.split(re.sub(r"pairs: \d+", f"pairs: {number + 1}", call)))
        assert command.wait(200) == 0 and re.search("success=True|SUCCEEDED", command.output()), (
            command.output()
        )
    assert all(ends_cleanly(each) for each in reversed(launches))


def test_rviz_is_set_to_topics_that_the_nodes_have(ros):
    manager = yaml.safe_load(shipped("config/pointing.rviz").read_text())["Visualization Manager"]
    shown = [display["Topic"]["Value"] for display in manager["Displays"] if "Topic" in display]
    (clicks,) = [tool["Topic"]["Value"] for tool in manager["Tools"] if "Topic" in tool]
    launch(ros)
    assert ros.wait_for(
        lambda: all(map(ros.node.count_publishers, shown)) and ros.node.count_subscribers(clicks)
    )
