from pathlib import Path

import pytest
from hypothesis import settings

from ik_som_ros.files import shipped

pytest_plugins = ["ros_harness"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Compile once, before the workers start and outside any test's deadline."""
    if not hasattr(session.config, "workerinput"):
        from ik_som_ros.models.training import shipped_model_path
        from ik_som_ros.solver import Solver

        Solver.load(shipped_model_path()).warm_up()


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("other people's files, in ../shared, are absent")
    return folder


@pytest.fixture(scope="session")
def arm_chain():
    from ik_som_ros.kinematics.urdf import read_chain

    return read_chain(shipped("config/arm.urdf"))


@pytest.fixture(scope="session")
def arm_model_path():
    from ik_som_ros.models.training import shipped_model_path

    return shipped_model_path()


@pytest.fixture(scope="session")
def planar(tmp_path_factory):
    """A solver for ``sample_arms.planar_arm()``."""
    from sample_arms import planar_arm, solver_of

    return solver_of(planar_arm(), tmp_path_factory.mktemp("planar"))
