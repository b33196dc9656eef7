"""Our nodes' settings for Fast DDS, ROS's default middleware. ``config/fastdds.xml`` gives the reasons."""

import os
from importlib.metadata import version

from ik_som_ros.files import shipped

_UP_TO_JAZZY, _FROM_KILTED = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


def configure() -> None:
    """Call before ``rclpy.init``. A user's own profile file or choice of transports is left in charge."""
    if not any(os.environ.get(name) for name in (_UP_TO_JAZZY, _FROM_KILTED, "FASTDDS_BUILTIN_TRANSPORTS")):
        variable = _UP_TO_JAZZY if int(version("rclpy").split(".")[0]) < 9 else _FROM_KILTED
        os.environ[variable] = str(shipped("config/fastdds.xml"))
