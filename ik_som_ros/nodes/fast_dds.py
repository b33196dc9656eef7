"""Our nodes' settings for Fast DDS, ROS's default middleware. ``config/fastdds.xml`` gives the reasons."""

import os
import random

from ik_som_ros.files import shipped

# Jazzy reads the first, and later releases the second.
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Data takes a domain's odd ports. The lowest are left to other programs, and the last domain ends at 135.
_PORT_OFFSETS = range(31, 131, 2)


def configure() -> None:
    """Call before ``rclpy.init``. A profile file of the user's own is left in charge."""
    if not any(os.environ.get(name) for name in _PROFILE_VARIABLES):
        os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, str(shipped("config/fastdds.xml"))))
        os.environ["IK_SOM_PORT_OFFSET"] = str(random.choice(_PORT_OFFSETS))
