"""Pairs whose sensor was moved part of the way through."""

from dataclasses import replace

import numpy as np
import pytest
from learning_kit import DRAWING, SMALL, THREE_JOINTS, gaps, write_arm
from scipy.spatial.transform import Rotation

from benchmarks.watched_arm import SENSOR, WatchedArm
from ik_som_ros.calibration.retraining import Start, learn, retrain
from ik_som_ros.collection.tour import short_tour
from ik_som_ros.errors import InputError
from ik_som_ros.samples import Samples
from ik_som_ros.solver import Solver

DRAWN = Start(DRAWING)
TURN = Rotation.from_rotvec((0.05, -0.08, 0.03))


def knocked(points):
    return TURN.apply(points) + np.array([0.03, 0.0, 0.02])


def miss(watched, pairs, moved):
    """Where the true arm lands, for targets as the sensor now sees them, and the model's notes."""
    model = retrain(pairs, DRAWN, SMALL)

    def seen(joints):
        return moved(watched.tracker.exact(watched.arm.landing(joints)))

    targets = seen(watched.postures(200))
    joints = Solver(model).solve_many(targets, frame=SENSOR).joints
    return gaps(seen(joints), targets).mean(), "\n".join(model.learned.notes)


@pytest.mark.parametrize("rows", [[90], [50], [12], [35, 80]])
def test_targets_land_as_the_sensor_sees_them_from_its_last_place(rows):
    watched = WatchedArm(DRAWING, 61)
    pairs = watched.pairs(100)
    for row in rows:
        pairs.positions[row:] = knocked(pairs.positions[row:])
    error, notes = miss(watched, pairs, knocked if len(rows) == 1 else lambda p: knocked(knocked(p)))
    assert error < 0.002
    assert all(f"moved near line {row + 2};" in notes for row in rows)


@pytest.mark.parametrize(("count", "spread"), [(3, 1), (5, 1), (15, 0.02)])
def test_a_last_place_that_is_unsure_is_refused(count, spread):
    watched = WatchedArm(DRAWING, 62, wild_share=0)
    pairs = watched.pairs(np.vstack([watched.postures(80), spread * watched.postures(count)]))
    pairs.positions[80:] = knocked(pairs.positions[80:])
    with pytest.raises(InputError, match=f"moved near line 82, and the {count} pairs.*add pairs"):
        learn(pairs, DRAWN)


@pytest.mark.parametrize("count", [3, 12])
def test_wild_last_rows_are_no_move(count):
    watched = WatchedArm(DRAWING, 63)
    pairs = watched.pairs(100)
    pairs.positions[-count:] += watched.random.normal(0, 0.05, (count, 3))
    error, notes = miss(watched, pairs, np.asarray)
    assert error < 0.0015 and "were taken as wild readings" in notes


@pytest.mark.parametrize(("seed", "count"), [(1, 16), (17, 20), (23, 30)])
def test_a_short_tour_that_ends_in_a_new_corner_is_no_move(seed, count):
    watched = WatchedArm(DRAWING, seed)
    postures = watched.postures(count)
    notes = learn(watched.pairs(postures[short_tour(postures[0], postures)]), DRAWN)[1].notes
    assert not any("moved near" in note for note in notes)


def test_a_sensor_that_was_put_back_keeps_its_place():
    watched = WatchedArm(DRAWING, 64, wild_share=0)
    pairs = watched.pairs(100)
    pairs.positions[85:98] = knocked(pairs.positions[85:98])
    assert miss(watched, pairs, np.asarray)[0] < 0.0015


def test_with_no_urdf_the_arm_and_its_finger_follow_the_move(tmp_path):
    chain = write_arm(tmp_path / "a.urdf", *THREE_JOINTS[:2])
    joints, posture = np.random.default_rng(0).uniform(*chain.span, (40, 2)), np.array([0.7, -0.4])
    pairs = Samples(chain.joint_names, joints, chain.fingertips(joints), "camera")
    first = retrain(pairs, Start(finger_axis=(1, 0, 0)), SMALL)
    positions = np.vstack([pairs.positions[:30], knocked(pairs.positions[30:])])
    tip, finger = Solver(retrain(replace(pairs, positions=positions), first, SMALL)).ray(posture)
    np.testing.assert_allclose(tip, knocked(chain.fingertips(posture)), atol=1e-4)
    np.testing.assert_allclose(
        finger, (TURN * Rotation.from_euler("ZY", posture)).apply((1, 0, 0)), atol=1e-3
    )
