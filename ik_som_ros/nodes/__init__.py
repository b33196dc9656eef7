"""ROS 2 nodes and adapters: convert, call the core once, convert back."""

import signal
import sys
from importlib.util import find_spec

# Python sets this while it imports the packages above the module that `python -m` names.
_RUN_AS_PROGRAM = sys.argv[:1] == ["-m"]

if not (find_spec("rclpy") and find_spec("ik_som_ros.srv")):
    raise (SystemExit if _RUN_AS_PROGRAM else ImportError)(
        "The ik_som_ros nodes need ROS 2 and this package's interfaces: build it with colcon and source "
        "the workspace, or use ./run in a checkout. `ik-som` and the library work without ROS."
    )

if _RUN_AS_PROGRAM:
    # Ctrl-C during the imports that follow would print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
