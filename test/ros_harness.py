"""Fixtures for tests that talk to real ROS processes: ``pytest_plugins = ["ros_harness"]``.

``ros`` and ``module_ros`` are each a ``Session`` in a private domain on this machine.
"""

from importlib.util import find_spec

import pytest


def needs(*packages):
    """Marks for a test that needs upstream ROS packages: ``pytestmark = needs("tf2_ros")``."""
    absent = [name for name in packages if find_spec(name) is None]
    reason = f"needs {', '.join(absent)} from a sourced ROS install"
    return [pytest.mark.ros, pytest.mark.upstream, pytest.mark.skipif(bool(absent), reason=reason)]


def session_without_tracebacks():
    from ik_som_ros.nodes.session import Session  # Here, so that the core's tests run without ROS.

    with Session() as session:
        yield session
        for process in reversed(session.processes):
            process.stop()
        printed = "".join(process.output() for process in session.processes)
    print(printed)
    assert "Traceback" not in printed


ros = pytest.fixture(session_without_tracebacks, name="ros")
module_ros = pytest.fixture(session_without_tracebacks, name="module_ros", scope="module")
