"""Quality-of-service profiles that both ends of a topic must agree on."""

from rclpy.qos import DurabilityPolicy, QoSProfile

#: For state, such as ``model`` and ``driver_status``: a late subscriber still gets the last message.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
