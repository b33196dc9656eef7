"""The examples and the demo, run as their readers would run them."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import Pose, PoseStamped
from ros_arm import NEAR, off_ray, tip
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from ik_som_ros.nodes.demo import Story, tell_story
from ik_som_ros.nodes.frames import as_point
from ik_som_ros.nodes.simulation import start_simulation

pytestmark = pytest.mark.ros
EXAMPLES = Path(__file__).parents[2] / "examples"


def example(ros, name, *arguments):
    return ros.run([sys.executable, EXAMPLES / f"{name}.py", *arguments])


def printed_angles(process):
    assert process.wait(200) == 0, process.output()
    return [float(angle) for angle in re.findall(r"^\w+ (-?\d\.\d+)$", process.output(), re.MULTILINE)]


def test_the_client_and_the_camera_examples(ros, arm_model_path):
    start_simulation(ros, arm_model_path, 10.0)
    assert np.allclose(tip(printed_angles(example(ros, "solve_client", *NEAR))), NEAR, atol=2e-5)

    camera = example(ros, "point_at_camera", "--ros-args", "-r", "seen:=marker")
    states, marker = ros.listen(JointState, "joint_states"), ros.publisher(PoseStamped, "marker")
    for place in ((2, -1, 1), (1, 0, 0.2)):
        seen = PoseStamped(header=Header(frame_id="base_link"), pose=Pose(position=as_point(place)))
        ros.wait_for(
            lambda s=seen, p=place: marker.publish(s) or (states and off_ray(states[-1].position, p) < 1e-4)
        )
    assert camera.stop() == 0


def test_the_so101_example(ros, shared):
    pin, urdf = pytest.importorskip("pinocchio"), shared / "robots/so101.urdf"
    angles = printed_angles(example(ros, "so101_first_move", urdf))
    model = pin.buildModelFromUrdf(str(urdf))
    data = model.createData()
    pin.framesForwardKinematics(model, data, np.array([*angles, 0.0]))
    assert np.allclose(
        data.oMf[model.getFrameId("gripper_frame_link")].translation, (0.25, 0.05, 0.2), atol=2e-5
    )


def test_a_short_demo_cuts_the_miss_and_draws_it(ros, arm_model_path, tmp_path, capsys):
    story = Story(pairs=25, targets=5, visits=2)
    tell_story(ros, arm_model_path, tmp_path / "pairs.csv", story, tmp_path / "demo.png")
    printed = capsys.readouterr().out
    before, after = map(float, re.search(r"([\d.]+) mm before, ([\d.]+) mm after", printed).groups())
    assert after < before and printed.count("µs") == 10 and "repeatability" in printed
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
