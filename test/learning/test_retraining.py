"""Learning an arm that has a URDF."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from learning_kit import DRAWING, OBSTACLES, SMALL, THREE_JOINTS, gaps, lesson, write_arm

from benchmarks.watched_arm import SENSOR, WatchedArm
from ik_som_ros.calibration import stages
from ik_som_ros.calibration.placement import carried
from ik_som_ros.calibration.retraining import Start, learn, retrain
from ik_som_ros.errors import InputError
from ik_som_ros.kinematics.obstacles import Clearance
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.models.learned import wild
from ik_som_ros.samples import Samples, read_samples
from ik_som_ros.simulation.printed_arm import Flaws
from ik_som_ros.solver import Solver

DRAWN = Start(DRAWING)


def kept(learned):
    return [stage.name for stage in learned.study.stages if stage.kept]


def model_error(watched, arm):
    postures = watched.postures(500)
    truth = carried(arm.sensor_pose, watched.tracker.exact(watched.arm.landing(postures)))
    return gaps(arm.chain.fingertips(postures), truth).mean()


def test_the_true_arm_lands_within_a_millimetre():
    watched, _, model = lesson()
    assert model.learned.before.median > 0.015
    assert watched.misses(Solver(replace(model, obstacles=None)), SENSOR, 300).mean() < 0.001
    assert kept(model.learned) == ["placement", "joint zeros", "servo curves", "link geometry", "sag"]
    assert model.learned.notes == ()


def test_the_held_out_error_counts_every_pair_and_matches_fresh_ones():
    watched, pairs, model = lesson()
    truly = gaps(pairs.positions, watched.tracker.exact(watched.arm.landing(pairs.joints)))
    np.testing.assert_array_equal(wild(model.learned.study.errors), truly > 0.01)
    assert model.learned.after.rms == pytest.approx(np.sqrt(np.mean(truly**2)), rel=0.05)
    fresh = watched.pairs(2000)
    errors = gaps(carried(model.learned.sensor_pose, fresh.positions), model.chain.fingertips(fresh.joints))
    assert model.learned.held_out_error == pytest.approx(np.median(errors), rel=0.15)


def test_repeating_each_pair_does_not_flatter_the_held_out_error():
    pairs = WatchedArm(DRAWING, 22, wild_share=0).pairs(15)
    once, thrice = (learn(pairs.subset(np.tile(np.arange(15), n)), DRAWN)[1].after.median for n in (1, 3))
    assert thrice > 0.6 * once > 0.002


def test_an_arm_true_to_its_drawing_gains_no_stage():
    flawless = Flaws(0, 0, 0, 0, 0, 0).repeatable()
    arm, learned = learn(WatchedArm(DRAWING, 23, flawless).pairs(100), DRAWN)
    assert kept(learned) == ["placement"]
    np.testing.assert_allclose(arm.chain.origins[:-1], DRAWING.origins[:-1], atol=1e-12)


def test_backlash_is_found_from_the_direction_of_approach():
    watched = WatchedArm(DRAWING, 24, Flaws(backlash=0.02, deadband=0, resolution=0))
    postures = watched.postures(151)
    readings = watched.tracker.measure([watched.arm.move(posture) for posture in postures])
    approach = np.sign(np.diff(postures, axis=0))
    _, learned = learn(Samples(DRAWING.joint_names, postures[1:], readings[1:], approach=approach), DRAWN)
    np.testing.assert_allclose(learned.backlash, 0.01, atol=0.0025)


def test_retraining_starts_from_the_drawing_and_not_from_the_last_model():
    _, pairs, model = lesson()
    other = retrain(WatchedArm(DRAWING, 25).pairs(40, frame=""), model, SMALL)
    again = retrain(pairs, other, SMALL)
    np.testing.assert_array_equal(again.chain.origins, model.chain.origins)
    assert again.obstacles == OBSTACLES


def test_a_sensors_pairs_give_a_model_in_the_base_frame():
    watched, _, model = lesson()
    assert (model.frame, model.learned.sensor_frame) == ("base_link", SENSOR)
    postures = watched.postures(200)
    truth = watched.arm.landing(postures)
    learned, drawn = (gaps(chain.fingertips(postures), truth).mean() for chain in (model.chain, DRAWING))
    assert learned < 0.7 * drawn


def test_sag_shows_the_zero_of_a_level_first_joint():
    watched = WatchedArm(DRAWING, 26, Flaws(link_offset=0, link_tilt=0).repeatable())
    postures, slipped = watched.postures(150), np.array([0.08, 0, 0, 0, 0])
    arm, _ = learn(replace(watched.pairs(postures + slipped), joints=postures), DRAWN)
    assert gaps(arm.chain.fingertips(postures), watched.arm.landing(postures + slipped)).mean() < 0.015


def test_pairs_that_name_no_frame_give_a_model_in_theirs_with_its_obstacles():
    watched, pairs, in_base = lesson()
    model, postures = retrain(replace(pairs, frame=""), in_base, SMALL), watched.postures(3000)
    assert (model.frame, model.learned.sensor_frame) == ("", "")
    assert (
        gaps(model.chain.fingertips(postures), watched.tracker.exact(watched.arm.landing(postures))).mean()
        < 0.001
    )
    clear = [Clearance(m.chain, m.obstacles).clear(postures) for m in (model, in_base)]
    assert np.mean(clear[0] != clear[1]) < 0.01
    assert 0.8 < clear[0].mean() < 1


def test_pairs_in_the_base_frame_correct_the_first_joint_too():
    watched = WatchedArm(DRAWING, 27)
    postures, others = watched.postures(100), watched.postures(100)
    arm, _ = learn(Samples(DRAWING.joint_names, postures, watched.arm.landing(postures), "base_link"), DRAWN)
    assert (arm.chain.base_frame, arm.sensor_frame) == ("base_link", "")
    assert gaps(arm.chain.fingertips(others), watched.arm.landing(others)).mean() < 0.001


def test_a_ruler_with_the_wrong_origin_is_noted():
    watched = WatchedArm(DRAWING, 27)
    postures = watched.postures(60)
    for drop, noted in ((0.0, False), (0.04, True)):
        pairs = Samples(
            DRAWING.joint_names, postures, watched.arm.landing(postures) - (0, 0, drop), "base_link"
        )
        assert any("from the origin of base_link" in note for note in learn(pairs, DRAWN)[1].notes) == noted


def test_a_horn_a_quarter_turn_off_and_a_marker_far_from_the_tip_are_learned():
    origins = DRAWING.origins.copy()
    origins[-1, :3, 3] += (0.08, 0.06, -0.05)
    watched = WatchedArm(replace(DRAWING, origins=origins), 28)
    pairs = watched.pairs(100)
    _, learned = learn(replace(pairs, joints=pairs.joints - (0, 0, 0, np.pi / 2, 0)), DRAWN)
    assert learned.after.median < 0.0023
    assert any(note.startswith("elbow stands") for note in learned.notes)


@pytest.mark.parametrize("seed", range(4))
def test_odd_pairs_give_a_finite_model_or_a_refusal(seed):
    watched = WatchedArm(DRAWING, seed, noise=[0, 0.001, 0.03][seed % 3], wild_share=0.08 * seed)
    postures = watched.postures(6 + 2 * seed) * watched.random.choice([0, 0.05, 1], 5)
    try:
        arm, learned = learn(watched.pairs(postures), DRAWN)
    except InputError as error:
        assert "pairs" in str(error) or "postures" in str(error) or "URDF" in str(error)
    else:
        assert np.isfinite(arm.chain.fingertips(watched.postures(10))).all()
        assert "pairs are few" in learned.notes[0]


def test_slides_and_mimic_joints_are_learned(tmp_path):
    mimic = ("revolute", "0.1 0 0", "0 1 0", '<mimic joint="j2" multiplier="-0.5"/>')
    chain = write_arm(tmp_path / "a.urdf", *THREE_JOINTS, mimic, ("prismatic", "0.05 0 0", "1 0 0", ""))
    truth = replace(chain, curves=chain.curves * (1, 1.03, 1, 1) + (0.01, 0, 0, 0))
    postures = np.random.default_rng(0).uniform(*chain.span, (160, 4))
    arm, _ = learn(Samples(chain.joint_names, postures[:60], truth.fingertips(postures[:60])), Start(chain))
    assert gaps(arm.chain.fingertips(postures[60:]), truth.fingertips(postures[60:])).max() < 1e-5


def test_pairs_beyond_those_studied_still_sharpen_the_fit(monkeypatch):
    monkeypatch.setattr(stages, "STUDIED", 60)
    watched = WatchedArm(DRAWING, 29, noise=0.004)
    arm, learned = learn(watched.pairs(6000), DRAWN)
    assert (len(learned.study.pairs), learned.pair_count) == (60, 6000)
    assert model_error(watched, arm) < 0.0015


def test_a_joint_that_barely_moved_is_named_and_left_as_drawn():
    watched = WatchedArm(DRAWING, 30)
    postures = watched.postures(100)
    postures[:, 4] = 0.2 + 0.001 * postures[:, 4]
    arm, learned = learn(watched.pairs(postures), DRAWN)
    assert [note.split()[:3] for note in learned.notes] == [["wrist", "barely", "moved"]]
    np.testing.assert_array_equal(arm.chain.curves[4], DRAWING.curves[4])
    assert arm.chain.upper[4] == DRAWING.upper[4]
    assert learned.after.median < 0.0023


def test_badly_spread_pairs_name_the_joints_and_the_region():
    watched = WatchedArm(DRAWING, 31)
    postures = 0.2 * watched.postures(40)
    postures[:, 2] = postures[:, 1]
    notes = "\n".join(learn(watched.pairs(postures), DRAWN)[1].notes)
    assert "40 pairs are few" in notes
    assert f"elbow lacks pairs from {np.degrees(postures[:, 3].max()):.0f}° to 12" in notes
    assert "shoulder_roll and arm_twist moved in step" in notes
    assert "the region at" in notes


@pytest.mark.parametrize("digits", [4, 12])
def test_the_drawings_own_fingertips_leave_nothing_to_learn(digits):
    watched = WatchedArm(DRAWING, 32)
    postures = watched.postures(50)
    positions = watched.tracker.exact(DRAWING.fingertips(postures)).round(digits)
    _, learned = learn(Samples(DRAWING.joint_names, postures, positions, "world"), DRAWN)
    assert learned.notes[0].startswith("there is nothing to learn")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p.subset(slice(5)), "5 different postures are too few.*elbow"),
        (lambda p: p.subset(slice(0)), "0 different postures"),
        (lambda p: replace(p, joints=0 * p.joints), "no joint moves"),
        (lambda p: replace(p, positions=0 * p.positions), "fingertip never moves"),
        (lambda p: replace(p, positions=p.positions / 1000), "times as far.*x_mm"),
        (lambda p: replace(p, joints=p.joints * (1, 1, 1, -1, 1)), "elbow turns the opposite way"),
        (lambda p: replace(p, positions=p.positions[::-1]), "no arm fits"),
        (lambda p: replace(p, frame="base_link"), "claim to be in base_link"),
        (lambda p: replace(p, joint_names=tuple("abcde")), "lack shoulder_pitch"),
    ],
)
def test_unusable_pairs_are_refused_with_the_cause(spoil, cause):
    with pytest.raises(InputError, match=cause):
        learn(spoil(WatchedArm(DRAWING, 33).pairs(40)), DRAWN)


@pytest.mark.parametrize("flipped", [*combinations(range(5), 1), *combinations(range(5), 2)])
@pytest.mark.parametrize("about", [0, np.mean(DRAWING.span, axis=0)], ids=["zero", "middle"])
def test_every_reversed_servo_is_named_and_no_other(flipped, about):
    pairs = WatchedArm(DRAWING, 34).pairs(40)
    pairs.joints[:, flipped] = (2 * about - pairs.joints)[:, flipped]
    with pytest.raises(InputError, match="the opposite way") as caught:
        learn(pairs, DRAWN)
    named = [
        tuple(j for j, name in enumerate(DRAWING.joint_names) if name in part)
        for part in str(caught.value).split("or else")
    ]
    # Reversing all but the twist is a half turn about the straight arm, so two joints have a rival.
    rival = tuple(sorted({0, 1, 3, 4} ^ set(flipped)))
    assert flipped in named and set(named) <= {flipped, rival}
    assert len(named) == 1 or len(flipped) == len(rival)


@pytest.mark.parametrize(("name", "target"), [("talos_left_arm", 0.0008), ("ur10_hand_eye", 0.0044)])
def test_published_measurements(shared, name, target):
    folder = shared / "measurements" / name
    chain = read_chain(folder / "chain.urdf")
    arm, learned = learn(read_samples(folder / "samples.csv", chain.joint_names), Start(chain))
    assert not any("the base moved" in note for note in learned.notes)
    assert target / 2 < learned.after.rms <= target
    assert (arm.chain.wraps | np.isfinite(arm.chain.lower)).all()
