"""Our Fast DDS profile takes effect in a real node, and gives way to the user's."""

import re
import time

import psutil
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.utilities import get_rmw_implementation_identifier
from std_srvs.srv import Trigger

from ik_som_ros.nodes.processes import node_command

pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif("fastrtps" not in get_rmw_implementation_identifier(), reason="needs Fast DDS"),
]


def listens_on_shared_memory(ros, environment=None):
    """A listener locks its port's ``_el`` file. A domain's ports are the 250 from 7400 + 250 × domain."""
    driver = ros.run(node_command("servo_driver", {}), environment)
    ros.call(Trigger, "stop")
    ports = re.findall(r"_port(\d+)_el", str(psutil.Process(driver.pid).open_files()))
    return any((int(port) - 7400) // 250 == ros.domain for port in ports)


def test_a_node_takes_no_data_through_shared_memory(ros):
    assert not listens_on_shared_memory(ros)


def test_a_users_own_profile_stays_in_charge(ros, tmp_path):
    own = tmp_path / "own.xml"
    own.write_text('<profiles xmlns="http://www.eprosima.com"/>')
    assert listens_on_shared_memory(ros, {"FASTRTPS_DEFAULT_PROFILES_FILE": str(own)})


def test_an_answer_waits_for_its_client_to_be_discovered(ros):
    driver = ros.start("servo_driver")
    ros.call(Trigger, "stop")
    # The service hears this client, but never matches its reader.
    qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    client = ros.node.create_client(Trigger, "stop", qos_profile=qos)

    def wait_before_giving_up():
        start = time.monotonic()
        client.call_async(Trigger.Request())
        ros.wait_for(lambda: "client will not receive response" in driver.output(), timeout=20.0)
        return time.monotonic() - start

    assert ros.insist(wait_before_giving_up, "the answer to be given up") > 0.7
    assert ros.call(Trigger, "stop").message
