import math
from dataclasses import replace

import numpy as np
import pytest

from ik_som_ros.simulation.printed_arm import Flaws, PrintedArm
from ik_som_ros.simulation.tracker import Tracker

PERFECT = Flaws(0, 0, 0, 0, 0, 0).repeatable()
LEVEL = np.array([math.pi / 2, 0, 0, 0, 0])


@pytest.fixture
def postures(arm_chain):
    return np.random.default_rng(0).uniform(arm_chain.lower, arm_chain.upper, (200, 5))


def test_without_flaws_it_is_the_drawing(arm_chain, postures):
    assert PrintedArm(arm_chain, 3, PERFECT).landing(postures) == pytest.approx(
        arm_chain.fingertips(postures)
    )


def test_arms_miss_by_30_to_50_mm_on_average_and_a_seed_fixes_one(arm_chain, postures):
    landings = np.array([PrintedArm(arm_chain, seed).landing(postures) for seed in range(20)])
    assert 0.03 < np.linalg.norm(landings - arm_chain.fingertips(postures), axis=2).mean() < 0.05
    assert (PrintedArm(arm_chain, 7).landing(postures) == landings[7]).all()


def test_it_sags_by_a_few_degrees_when_level_and_not_when_hanging(arm_chain):
    arm = PrintedArm(arm_chain, 0, replace(PERFECT, sag=Flaws().sag))
    assert arm.landing(np.zeros(5)) == pytest.approx([0, -0.19, 0.15])
    assert 2 < math.degrees((0.75 - arm.landing(LEVEL)[2]) / 0.6) < 6


def test_backlash_makes_the_landing_depend_on_the_approach(arm_chain):
    arm, nudge = PrintedArm(arm_chain, 0, replace(PERFECT, backlash=0.01)), np.array([0.2, 0, 0, 0, 0])
    heights = [(arm.move(LEVEL + side * nudge), arm.move(LEVEL))[1][2] for side in (1, -1)]
    assert heights[0] - heights[1] == pytest.approx(0.6 * 0.01, rel=1e-3)


def test_lag_deadband_and_resolution(arm_chain):
    def shaft_after(command, seconds, **flaws):
        arm = PrintedArm(arm_chain, 0, replace(PERFECT, **flaws))
        arm.step(np.full(5, command), seconds)
        return arm.shafts[0]

    assert shaft_after(0.1, 0.05, lag=0.05) == pytest.approx(0.1 * (1 - 1 / math.e))
    assert shaft_after(0.004, 1, deadband=0.01) == 0
    assert shaft_after(0.026, 1, resolution=0.01) == pytest.approx(0.03)


def test_the_tracker_is_rigid_with_a_millimetre_of_noise_and_some_wild_readings():
    tracker, points = Tracker(4), np.random.default_rng(0).normal(size=(4000, 3))
    assert np.linalg.det(tracker.exact(np.eye(3)) - tracker.exact(np.zeros(3))) == pytest.approx(1)
    errors = tracker.measure(points) - tracker.exact(points)
    wild = np.linalg.norm(errors, axis=1) > 0.01
    assert wild.mean() == pytest.approx(0.05, abs=0.01)
    assert errors[~wild].std(axis=0) == pytest.approx([0.001] * 3, rel=0.05)
