"""Starting, configuring and ending a node."""

import signal
import sys

import pytest
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

pytestmark = pytest.mark.ros

PROGRAM = """
from dataclasses import dataclass
from rclpy.node import Node
from std_srvs.srv import Trigger
from ik_som_ros.nodes.parameters import declare_settings, described
from ik_som_ros.nodes.running import run_node

@dataclass(frozen=True)
class Settings:
    speed: float = described(0.5, "How fast.", (0, 2), live=True)
    port: str = described("", "Where.")
    joints: tuple[str, ...] = described((), "Which.")

class Sample(Node):
    def __init__(self):
        super().__init__("sample")
        self.settings = declare_settings(self, Settings, lambda new: setattr(self, "settings", new))
        self.create_service(Trigger, "show", lambda *_: Trigger.Response(message=repr(self.settings)))

    def destroy_node(self):
        print("ROS works while ending:", self.context.ok())
        super().destroy_node()

run_node(Sample)
"""


def start(ros, *parameters):
    return ros.run([sys.executable, "-c", PROGRAM, "--ros-args", *(w for p in parameters for w in ("-p", p))])


def test_parameters_are_described_ranged_and_read_only_unless_live(ros):
    start(ros, "speed:=1", "joints:=[a, b]")
    assert ros.call(Trigger, "show").message == "Settings(speed=1.0, port='', joints=('a', 'b'))"
    asked = DescribeParameters.Request(names=["speed", "port"])
    speed, port = ros.call(DescribeParameters, "sample/describe_parameters", asked).descriptors
    assert (speed.description, speed.floating_point_range[0].to_value, port.read_only) == (
        "How fast.",
        2,
        True,
    )

    changes = [("speed", 3.0), ("speed", float("nan")), ("port", "x"), ("speed", 1.5)]
    request = SetParameters.Request(parameters=[Parameter(n, value=v).to_parameter_msg() for n, v in changes])
    results = ros.call(SetParameters, "sample/set_parameters", request).results
    assert [result.successful for result in results] == [False, False, False, True]
    assert "speed=1.5" in ros.call(Trigger, "show").message


def test_a_bad_parameter_is_one_line_and_exit_2(ros):
    process = start(ros, "speed:=9")
    assert process.wait() == 2
    assert process.output() == "error: parameter speed must be from 0 to 2, not 9.0\n"


def test_ctrl_c_does_not_wait_for_a_slow_start(ros):
    slow = PROGRAM.replace(
        "run_node(Sample)", "import time; run_node(lambda: print('compiling') or time.sleep(999))"
    )
    process = ros.run([sys.executable, "-c", slow])
    ros.wait_for(process.output)
    assert process.stop() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_node_cleanly(ros, number):
    process = start(ros)
    ros.call(Trigger, "show")
    assert process.stop(number) == 0
    assert process.output() == "ROS works while ending: True\n"


def test_a_signal_ends_a_node_whose_main_thread_is_inside_the_stopping_event(ros):
    """As when Ctrl-C comes twice, once from the terminal and once from `ros2 launch`."""
    signalled = """
import signal
from ik_som_ros.nodes.running import stopping

def create():
    with stopping._cond:
        signal.raise_signal(signal.SIGINT)
    return Sample()

run_node(create)
"""
    assert ros.run([sys.executable, "-c", PROGRAM.replace("run_node(Sample)", signalled)]).wait(20) == 0
