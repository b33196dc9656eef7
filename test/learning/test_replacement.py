"""Scoring models, and choosing between them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from learning_kit import DRAWING, SMALL, THREE_JOINTS, drawn_model, gaps, lesson, write_arm

from benchmarks.watched_arm import SENSOR, WatchedArm
from ik_som_ros.calibration.evaluation import evaluate
from ik_som_ros.calibration.replacement import judge
from ik_som_ros.calibration.retraining import retrain
from ik_som_ros.errors import ModelError
from ik_som_ros.models.model import Model
from ik_som_ros.models.training import train_from_chain, train_from_pairs
from ik_som_ros.samples import Samples
from ik_som_ros.solver import Solver


def test_a_learned_model_replaces_the_drawing_and_not_the_reverse(tmp_path):
    lesson()[2].save(tmp_path / "model.npz")
    learned = Model.load(tmp_path / "model.npz")
    assert judge(learned, drawn_model()).replace
    assert not judge(drawn_model(), learned).replace
    assert not judge(learned, lesson()[2]).replace
    assert judge(drawn_model(), drawn_model()).replace


def test_more_pairs_win_though_the_model_in_service_has_fitted_some_of_them():
    _, pairs, model = lesson()
    early = retrain(pairs.subset(slice(25)), model, SMALL)
    assert judge(model, early).replace
    assert not judge(early, model).replace


def test_a_model_of_one_corner_does_not_replace_one_of_the_whole():
    model, precise = lesson()[2], WatchedArm(DRAWING, 21, noise=0.0007)
    corner = retrain(precise.pairs(0.15 * precise.postures(80) + 0.3), model, SMALL)
    assert corner.learned.held_out_error < model.learned.held_out_error
    assert not judge(corner, model).replace


@pytest.mark.parametrize("change", ["horn", "sensor"])
def test_after_a_change_a_rough_new_model_replaces_a_fine_old_one(change):
    model, pairs = lesson()[2], WatchedArm(DRAWING, 21).pairs(30)
    if change == "horn":
        pairs = replace(pairs, joints=pairs.joints + np.array([0, 0, 0, 0.1, 0]))
    else:
        pairs = replace(pairs, positions=pairs.positions + 0.02)
    new = retrain(pairs, model, SMALL)
    assert new.learned.held_out_error > model.learned.held_out_error
    assert judge(new, model).replace


def test_other_joints_another_frame_and_an_echo_of_the_drawing_are_refused(tmp_path):
    _, pairs, model = lesson()
    echo = replace(pairs, positions=DRAWING.fingertips(pairs.joints), frame="base_link").subset(slice(30))
    for candidate, cause in (
        (train_from_chain(write_arm(tmp_path / "a.urdf", *THREE_JOINTS), SMALL), "its joints are j1"),
        (replace(model, frame=""), "from base_link to an unnamed frame"),
        (retrain(echo, model, SMALL), "nothing to learn"),
    ):
        verdict = judge(candidate, model)
        assert not verdict.replace
        assert cause in verdict.reason


def test_evaluation_is_the_plain_distance_in_a_known_frame_and_fits_an_unknown_one():
    postures = WatchedArm(DRAWING, 0).postures(20)
    pairs = Samples(DRAWING.joint_names, postures, DRAWING.fingertips(postures) + np.array([0.003, 0.004, 0]))
    np.testing.assert_allclose(evaluate(drawn_model(), replace(pairs, frame="base_link")).errors, 0.005)
    placed = evaluate(drawn_model(), replace(pairs, frame=SENSOR))
    assert placed.errors.max() < 1e-9
    assert "placed" in placed.notes[0]


def test_a_model_is_not_flattered_by_its_own_pairs():
    _, pairs, model = lesson()
    assert evaluate(model, pairs).score == model.learned.after


def test_a_lattice_alone_is_scored_by_where_its_answers_land(tmp_path):
    chain = write_arm(tmp_path / "a.urdf", *THREE_JOINTS)
    postures = np.random.default_rng(0).uniform(*chain.span, (2040, 3))
    model = train_from_pairs(chain.joint_names, postures[40:], chain.fingertips(postures[40:]), SMALL)
    targets = chain.fingertips(postures[:40])
    landed = chain.fingertips([Solver(model).estimate(target) for target in targets])
    errors = evaluate(model, Samples(chain.joint_names, postures[:40], targets)).errors
    np.testing.assert_allclose(errors, gaps(landed, targets), atol=1e-5)


def test_damaged_findings_are_refused():
    learned = lesson()[2].learned
    with pytest.raises(ModelError, match="not rigid"):
        replace(learned, sensor_pose=2 * learned.sensor_pose)
    with pytest.raises(ModelError, match="do not match"):
        replace(learned.study, errors=learned.study.errors[1:])


def test_a_version_1_learned_model_still_describes_its_arm(tmp_path):
    model = Model.load(Path(__file__).parents[1] / "data" / "learned_v1.npz")
    watched = WatchedArm(write_arm(tmp_path / "a.urdf", *THREE_JOINTS), 2, noise=0, wild_share=0)
    assert evaluate(model, watched.pairs(50)).score.median < 0.2 * model.learned.before.median
    assert evaluate(model, model.learned.study.pairs).score == model.learned.after
