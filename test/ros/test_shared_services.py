"""Fast DDS gives each client of a service the answers to all the others, which can crowd out its own."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rclpy.node import Node
from ros_arm import NEAR, asking, solve, tip

from ik_som_ros.nodes.pointer_links import IkLink
from ik_som_ros.nodes.qos import DEEP_QUEUE
from ik_som_ros.nodes.running import single_threaded, spinning
from ik_som_ros.srv import SolveIk, SolveIkPath

pytestmark = pytest.mark.ros
ELSEWHERE = (0.35, -0.3, 0.65)


@pytest.fixture
def remap():
    return []


@pytest.fixture
def busy(ros, remap):
    """A node that spins only when the test lets it, and its executors."""
    node = Node("busy", context=ros.context, cli_args=["--ros-args", *remap])
    executors = single_threaded(node)
    yield node, executors
    node.destroy_node()
    executors[0].shutdown()


@pytest.mark.parametrize(
    ("kind", "service", "request_for"),
    [
        (SolveIk, "solve_ik", lambda point: asking(SolveIk.Request, point)),
        (SolveIkPath, "solve_ik_path", lambda point: SolveIkPath.Request(points=[*NEAR, *point])),
    ],
)
def test_other_clients_cannot_cost_the_pointer_its_answer(
    ros, arm_model_path, busy, kind, service, request_for
):
    ros.start("ik_service", model=arm_model_path)
    link = IkLink(busy[0], None)
    with spinning(*busy):
        ros.wait_for(lambda: link.discovered)
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(link.solve, request_for(NEAR), 60.0)
        assert all(ros.call(kind, service, request_for(ELSEWHERE)).ok for _ in range(100))
        with spinning(*busy):
            answer = asked.result()
    joints = answer.solution.position if kind is SolveIk else answer.trajectory.points[-1].positions
    assert np.allclose(tip(joints), NEAR, atol=2e-5)


def test_a_deep_queue_keeps_an_answer_behind_thousands_of_others(ros, arm_model_path, busy):
    ros.start("ik_service", model=arm_model_path)
    client = busy[0].create_client(SolveIk, "solve_ik", qos_profile=DEEP_QUEUE)
    ros.wait_for(client.service_is_ready)
    assert solve(ros, ELSEWHERE).ok
    asked = client.call_async(asking(SolveIk.Request, NEAR))
    other, request = ros.client(SolveIk, "solve_ik"), asking(SolveIk.Request, ELSEWHERE)
    assert all(ros.result(other.call_async(request)).ok for _ in range(2000))
    with spinning(*busy):
        assert np.allclose(tip(ros.result(asked).solution.position), NEAR, atol=2e-5)


@pytest.mark.parametrize("remap", [["-r", "solve_ik:=solver/one", "-r", "solve_ik_path:=/many"]])
def test_the_pointer_follows_a_remapped_service(ros, arm_model_path, busy, remap):
    ros.start("ik_service", *remap, model=arm_model_path)
    link = IkLink(busy[0], None)
    with spinning(*busy):
        ros.wait_for(lambda: link.discovered)
        assert link.solve(asking(SolveIk.Request, NEAR), 60.0).ok
    assert solve(ros, NEAR, service="solver/one").ok
