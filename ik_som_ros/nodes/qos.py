"""What both ends of a topic or service must agree on, for no message to be lost."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

#: For state, such as ``model`` and ``driver_status``: a late subscriber still gets the last message.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

#: For solve_ik and for clients. Past its depth, 10 by default, a queue silently drops its oldest entry,
#: and Fast DDS fills each client's queue with the answers to all the other clients too.
DEEP_QUEUE = QoSProfile(depth=10_000)


def pointers_own(node: Node, service: str) -> str:
    """The hidden twin of a service, on which no other client's answers can crowd out the pointer's."""
    return f"{node.resolve_service_name(service)}/_pointer"
