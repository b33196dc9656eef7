"""Which poses the collector chooses, on an arm that goes wherever it is sent."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from ik_som_ros.collection.campaign import Order, collect
from ik_som_ros.collection.space import margin_for, read_ranges
from ik_som_ros.collection.tour import short_tour
from ik_som_ros.errors import IkSomError, InputError
from ik_som_ros.kinematics.obstacles import Box
from ik_som_ros.models.learned import Learned, Score, Study
from ik_som_ros.models.model import Model
from ik_som_ros.samples import Samples
from ik_som_ros.simulation.printed_arm import PrintedArm

LIMITS = {"a": (-1.0, 1.0), "b": (-1.0, 1.0), "c": (-1.0, 1.0)}
TAUGHT = "a (deg),b (deg),c (deg)\n0,0,0\n40,0,0\n40,40,0\n40,40,-40\n"


class ObedientArm:
    def __init__(self, names, sees=lambda pose: True):
        self.names, self.sees = list(names), sees
        self.path, self.pairs, self.blocked = [np.zeros(len(names))], [], 0

    def columns(self, names):
        return [self.names.index(name) for name in names]

    def posture(self, names):
        return self.path[-1][self.columns(names)]

    def recorded(self, names):
        return np.reshape(self.pairs, (-1, len(self.names)))[:, self.columns(names)]

    def visit(self, names, pose):
        self.path.append(self.path[-1].copy())
        self.path[-1][self.columns(names)] = pose
        self.pairs += [self.path[-1]] * bool(self.sees(pose))
        return bool(self.sees(pose))

    def count_blocked(self, poses):
        self.blocked += poses

    def swept(self):
        return np.vstack([np.linspace(a, b, 30) for a, b in pairwise(self.path)])


@pytest.fixture(scope="module")
def model(arm_model_path):
    return Model.load(arm_model_path)


def collected(model, pairs, arm=None):
    arm = arm or ObedientArm(model.joint_names)
    collect(arm, Order(pairs, read_ranges(model.joint_names, model.lower, model.upper), model=model))
    return arm


def travel(poses):
    return np.abs(np.diff(poses, axis=0)).max(axis=1).sum()


def test_poses_are_spread_toured_briefly_and_approached_from_both_sides(model):
    arm, random = collected(model, 100), np.random.default_rng(0)
    poses = (np.array(arm.pairs) - model.lower) / (model.upper - model.lower)
    assert len(poses) == 100 and poses.min() > 0 and poses.max() < 1
    assert (np.ptp(poses, axis=0) > 0.8).all()
    assert pdist(poses).min() > 1.8 * pdist(random.random((100, 5))).min()
    assert travel(arm.path) < 0.55 * travel(random.permutation(arm.path))
    assert (np.abs(np.sign(np.diff(arm.path, axis=0)).mean(axis=0)) < 0.25).all()


def test_arms_unlike_their_drawing_stay_off_the_obstacles(model):
    wall = Box("wall", (0.4, -1.0, 0.0), (0.5, 1.0, 2.0))
    fenced = replace(model, obstacles=replace(model.obstacles, boxes=(*model.obstacles.boxes, wall)))
    swept = collected(fenced, 60).swept()
    for seed in range(10):
        tips = PrintedArm(model.chain, seed).landing(swept)
        for box in fenced.obstacles.boxes:
            assert not ((tips > box.lower) & (tips < box.upper)).all(axis=1).any()
    assert 0.25 < model.chain.fingertips(swept)[:, 0].max() < 0.4 - 0.08


def test_the_margin_shrinks_only_for_a_model_that_learned_the_whole_arm_under_this_calibration(model):
    def learned(reach, error):
        joints = np.array([model.lower, model.lower + reach * (model.upper - model.lower)])
        pairs, errors = Samples(model.joint_names, joints, np.zeros((2, 3))), np.full(2, error)
        study = Study(pairs, errors, None, (), np.ones((1, 2)), error, echo=False)
        found = Learned("", np.eye(4), np.zeros(5), "abc", Score.of(errors), study=study)
        return replace(model, learned=found)

    drawn = margin_for(model, "abc")
    assert margin_for(learned(1, 0.001), "abc") < drawn / 2 and drawn > 0.09
    assert margin_for(learned(1, 0.02), "abc") == pytest.approx(0.08)
    assert margin_for(learned(1, 0.001), "other") == margin_for(learned(0.2, 0.001), "abc") == drawn


def test_a_second_run_adds_only_what_is_missing_and_fills_the_gaps(model):
    arm = collected(model, 30)
    collected(model, 30, arm)
    assert len(arm.path) == 31
    collected(model, 60, arm)
    assert len(arm.path) == 61 and pdist(arm.pairs).min() > 0.4


def test_poses_where_the_marker_is_hidden_are_made_up_for():
    arm = ObedientArm(LIMITS, sees=lambda pose: pose[0] < 0.5)
    collect(arm, Order(40, LIMITS, ranges=LIMITS))
    assert len(arm.pairs) == 40 < len(arm.path) - 1


def test_a_marker_that_is_never_seen_ends_the_run_early():
    arm = ObedientArm(LIMITS, sees=lambda pose: False)
    with pytest.raises(IkSomError, match="8 poses in a row"):
        collect(arm, Order(40, LIMITS, ranges=LIMITS))


def test_an_arm_that_something_else_moves_ends_the_run():
    arm = ObedientArm(LIMITS)
    arm.sees = lambda pose: arm.path.append(pose + 0.3) is None
    with pytest.raises(IkSomError, match="not where it was sent"):
        collect(arm, Order(10, LIMITS, ranges=LIMITS))


def test_without_a_model_only_the_given_ranges_are_used():
    arm = ObedientArm(LIMITS)
    collect(arm, Order(30, LIMITS, ranges={"c": (-0.5, 0.0), "a": (0.0, 0.25)}))
    np.testing.assert_allclose(
        [np.min(arm.path, 0), np.max(arm.path, 0)], [[0, 0, -0.5], [0.25, 0, 0]], atol=0.03
    )
    assert np.min(arm.path) >= -0.5 and np.max(arm.path) <= 0.25


def test_taught_poses_are_never_short_cut_even_on_resuming(tmp_path):
    (taught := tmp_path / "taught.csv").write_text(TAUGHT)
    arm, top = ObedientArm(LIMITS), np.radians(40)
    for pairs in (24, 31, 45):
        collect(arm, Order(pairs, LIMITS, taught_poses=str(taught)))
        assert len(arm.pairs) == pairs
    a, b, c = arm.swept().T
    assert (np.isclose(b, 0) | np.isclose(a, top)).all() and (np.isclose(c, 0) | np.isclose(b, top)).all()
    steps = np.diff(arm.path[:25], axis=0)
    assert (steps.min(axis=0) < 0).all() and (steps.max(axis=0) > 0).all() and np.isclose(c.min(), -top)


@pytest.mark.parametrize(
    ("order", "words"),
    [
        ({}, "no model is loaded, so no pose is known to be safe"),
        ({"pairs": 0}, "from 1 to 10,000"),
        ({"ranges": {"a": (0.5, 1.0)}}, "a is at 0.000, outside its range"),
        ({"ranges": {"a": (-45, 45)}}, "looks like degrees"),
        ({"ranges": {"a": (0, 0)}}, "no joint room"),
        ({"ranges": {"d": (0, 1)}}, "cannot drive the joint 'd'; the joints are a, b, c"),
        ({"taught_poses": "a,b,c\n0.5,0,0\n1,0,0\n"}, "0.50 rad from the taught poses"),
        ({"taught_poses": "a,b,c\n0,0,0\n0,0,0\n"}, "two different poses"),
        ({"taught_poses": "a,b\n0,0\n1,1\n"}, "no column c"),
        ({"taught_poses": "a,b,c\n0,0,0\n40,0,0\n"}, "looks like degrees"),
    ],
)
def test_an_unsafe_order_moves_nothing(tmp_path, order, words):
    if "taught_poses" in order:
        (tmp_path / "taught.csv").write_text(order["taught_poses"])
        order = {"taught_poses": str(tmp_path / "taught.csv")}
    arm = ObedientArm(LIMITS)
    with pytest.raises(InputError, match=words):
        collect(arm, Order(**{"pairs": 10, "limits": LIMITS} | order))
    assert len(arm.path) == 1


def test_a_model_without_obstacles_vouches_for_nothing(model):
    with pytest.raises(InputError, match="the model has no obstacles"):
        collected(replace(model, obstacles=None), 10)


def test_the_tour_of_points_on_a_line_is_the_line():
    points = np.random.default_rng(0).permutation(np.arange(1.0, 40))[:, None] * [1, 0.5]
    assert points[short_tour(np.zeros(2), points), 0].tolist() == list(range(1, 40))
