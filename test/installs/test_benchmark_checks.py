"""The benchmarks' verdicts rest on these checks."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import arms
from benchmarks.problems import Problems
from benchmarks.racing import Contender, race


@pytest.mark.parametrize("kind", ["reach", "along", "pose", "aim"])
def test_only_a_right_answer_within_the_limits_counts(kind):
    arm = arms.random_arm(5)
    problems = Problems.at(arm, kind, arm.postures(20, seed=0))
    assert problems.met(problems.postures).all()
    for fault in (1e-3, 2 * np.pi, np.nan):
        assert not problems.met(problems.postures + np.array([fault, 0, 0, 0, 0])).any()


def test_a_finger_that_points_directly_away_does_not_aim():
    arm = arms.our_arm()
    ahead = Problems.at(arm, "along", arm.postures(20, seed=0))
    assert not replace(ahead, kind="aim", points=ahead.points - ahead.directions).met(ahead.postures).any()


def test_a_race_tells_a_false_success_from_a_failure():
    arm = arms.our_arm()
    solvers = {"right": lambda q: q, "wrong": lambda q: q + 0.01, "failing": lambda q: None}
    contenders = [Contender(name, lambda goals: goals.postures, solve) for name, solve in solvers.items()]
    laps = race(contenders, Problems.at(arm, "reach", arm.postures(1100, seed=0)))
    assert [(lap.claimed.sum(), lap.met.sum()) for lap in laps] == [(1100, 1100), (1100, 0), (0, 0)]


def test_absent_robots_are_reported(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(arms, "ROBOTS", tmp_path)
    assert [arm.name for arm in arms.named_arms()] == [arms.OURS]
    assert capsys.readouterr().out.count("skipped") == len(arms.PUBLISHED)
