from importlib.util import find_spec

import numpy as np
import pytest

collect_ignore_glob = [] if find_spec("rclpy") else ["test_*.py"]


@pytest.fixture(scope="session")
def printed_arm_pairs(arm_chain, tmp_path_factory):
    """A file of pairs from the simulator's default arm, as its tracker sees it."""
    from ik_som_ros.samples import Samples, write_samples
    from ik_som_ros.simulation.printed_arm import PrintedArm
    from ik_som_ros.simulation.tracker import Tracker

    arm, tracker = PrintedArm(arm_chain, seed=0), Tracker(seed=0, noise=0.0003)
    joints = np.random.default_rng(0).uniform(arm_chain.lower, arm_chain.upper, (120, 5))
    approach = np.sign(np.diff(joints, axis=0, prepend=0.0))
    positions = tracker.measure([arm.move(posture) for posture in joints])
    path = tmp_path_factory.mktemp("pairs") / "pairs.csv"
    write_samples(path, Samples(arm_chain.joint_names, joints, positions, frame="tracker", approach=approach))
    return path


@pytest.fixture(scope="session")
def learned_model_path(printed_arm_pairs, arm_model_path):
    from ik_som_ros.calibration.retraining import retrain
    from ik_som_ros.models.model import Model
    from ik_som_ros.models.training import LatticeSettings
    from ik_som_ros.samples import read_samples

    path, small = printed_arm_pairs.with_name("learned.npz"), LatticeSettings(cells=20, samples=2**15)
    retrain(read_samples(printed_arm_pairs), Model.load(arm_model_path), small).save(path)
    return path
