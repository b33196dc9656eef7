"""Finding an arm from pairs alone."""

from dataclasses import replace

import numpy as np
import pytest
from learning_kit import DRAWING, OBSTACLES, SMALL, THREE_JOINTS, gaps, write_arm
from scipy.spatial.transform import Rotation

from benchmarks.watched_arm import SENSOR, WatchedArm
from ik_som_ros.calibration.evaluation import in_order
from ik_som_ros.calibration.retraining import Start, learn, retrain
from ik_som_ros.calibration.stages import grow
from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.kinematics.urdf_export import export_urdf
from ik_som_ros.reports.page import page
from ik_som_ros.samples import Samples
from ik_som_ros.solver import Solver


def exact_pairs(chain, count=40):
    joints = np.random.default_rng(0).uniform(*chain.span, (count, len(chain.joint_names)))
    return Samples(chain.joint_names, joints, chain.fingertips(joints), "camera")


@pytest.mark.parametrize("seed", [41, 42])
def test_five_axes_and_their_order_are_found_from_columns_in_alphabetical_order(seed):
    watched = WatchedArm(DRAWING, seed)
    names = tuple(sorted(DRAWING.joint_names))
    chain = grow(in_order(watched.pairs(150), names), None).fit.chain
    assert chain.axis_names == DRAWING.joint_names
    fresh = watched.pairs(500)
    truth = watched.tracker.exact(watched.arm.landing(fresh.joints))
    assert gaps(chain.fingertips(in_order(fresh, names).joints), truth).mean() < 0.001


def test_the_model_answers_in_the_pairs_frame_within_their_range_and_knows_no_finger(tmp_path):
    watched = WatchedArm(write_arm(tmp_path / "a.urdf", *THREE_JOINTS), 43)
    pairs = in_order(watched.pairs(80), ("j2", "j3", "j1"))
    model = retrain(pairs, None, SMALL)
    assert (model.frame, model.drawing, model.learned.before) == (SENSOR, None, None)
    np.testing.assert_array_equal(
        [model.lower, model.upper], [pairs.joints.min(axis=0), pairs.joints.max(axis=0)]
    )
    targets = watched.tracker.exact(watched.arm.landing(0.8 * watched.postures(200)))
    solver = Solver(model)
    answers = solver.reach_many(targets)
    assert answers.error.max() < 0.002  # A target with the arm stretched can lie just outside the model.
    assert (
        gaps(watched.tracker.exact(watched.arm.landing(answers.joints[:, [2, 0, 1]])), targets).mean()
        < 0.0015
    )
    with pytest.raises(InputError, match="finger"):
        solver.aim(targets[0])
    assert page(model).count("turns about") == 3


def test_a_given_finger_axis_follows_the_true_finger_even_after_the_sensor_moves(tmp_path):
    chain = write_arm(tmp_path / "a.urdf", *THREE_JOINTS[:2])
    pairs, posture = exact_pairs(chain, 20), np.array([0.7, -0.4])
    model = retrain(pairs, Start(finger_axis=(1, 0, 0)), SMALL)
    finger = Rotation.from_euler("ZY", posture).apply((1, 0, 0))
    np.testing.assert_allclose(Solver(model).ray(posture)[1], finger, atol=1e-4)
    moved = Rotation.from_rotvec((0.3, 1.0, -0.5))
    again = retrain(replace(pairs, positions=moved.apply(pairs.positions)), model, SMALL)
    np.testing.assert_allclose(Solver(again).ray(posture)[1], moved.apply(finger), atol=1e-4)

    export_urdf(tmp_path / "found.urdf", model.chain, model.learned.backlash)
    exported = read_chain(tmp_path / "found.urdf")
    assert exported.base_frame == "camera"
    np.testing.assert_allclose(exported.fingertips(pairs.joints), pairs.positions, atol=1e-5)


def test_limits_come_from_the_servo_map_but_a_joint_that_stood_still_is_held(tmp_path):
    chain = write_arm(tmp_path / "a.urdf", *THREE_JOINTS)
    joints = exact_pairs(chain).joints * (1, 1, 0) + (0, 0, 0.3)
    start = Start(limits={"j1": (-2, 2), "j2": (-1, 1.5), "j3": (-2, 2), "gripper": (0, 1)})
    model = retrain(Samples(chain.joint_names, joints, chain.fingertips(joints)), start, SMALL)
    np.testing.assert_array_equal([model.lower, model.upper], [[-2, -1, 0.3], [2, 1.5, 0.3]])
    assert any(note.startswith("j3 barely moved") for note in model.learned.notes)
    assert Solver(model).reach(chain.fingertips([0.5, 0.5, 0.3])).ok


def test_what_pairs_cannot_show_is_refused(tmp_path):
    pairs = exact_pairs(
        write_arm(tmp_path / "a.urdf", THREE_JOINTS[0], ("revolute", "0.2 0 0", "1 0 0", "")), 20
    )
    with pytest.raises(InputError, match="j2 hardly moves the measured point"):
        learn(pairs, Start(finger_axis=(1, 0, 0)))
    with pytest.raises(InputError, match="obstacles need a URDF"):
        learn(pairs, Start(obstacles=OBSTACLES))
    with pytest.raises(InputError, match="j2 slides"):
        learn(replace(pairs, prismatic=("j2",)), Start())
    with pytest.raises(InputError, match=r"at least 12.*or give a URDF"):
        learn(pairs.subset(slice(11)), Start())
