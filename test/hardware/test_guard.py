"""The driver and obstacles. The wall is at shoulder height, where the straight arm meets it on its way up."""

import math

import numpy as np
import pytest
from workbench import MAPS, Bench, to

from ik_som_ros.errors import InputError
from ik_som_ros.hardware.commands import Trajectory
from ik_som_ros.hardware.guard import Guard
from ik_som_ros.kinematics.obstacles import Box, Clearance, Obstacles

WALL = Box("wall", (0.4, -0.25, 0.7), (1.0, -0.13, 0.8))


@pytest.fixture
def fence(arm_chain):
    def put_up(bench, *boxes):
        clearance = Clearance(arm_chain, Obstacles(boxes=boxes, link_radius=0.01))
        bench.driver.mover.guard = Guard(clearance, bench.map.joint_names)
        return bench

    return put_up


def test_a_move_between_clear_postures_is_refused_and_a_way_round_is_not(fence):
    bench = fence(Bench(), WALL)
    names, detour = ["shoulder_pitch", "shoulder_roll"], np.radians([[0, 45], [125, 45], [125, 0]])
    for through_it in (to(shoulder_pitch=125), Trajectory(names, [*detour, [0, 0]], [0] * 4)):
        with pytest.raises(InputError, match=r"obstacle: .* touches the box wall"):
            bench.driver.move(through_it)
    bench.tick(5)
    assert bench.driver.status.angles == [0.0] * 5
    assert bench.go(Trajectory(names, detour, [0] * 3)).ok


def test_the_overshoot_of_a_blend_is_checked_too(fence):
    bench = Bench()
    bench.driver.move(to(shoulder_pitch=125))
    while bench.driver.status.angles[0] < math.radians(75):
        bench.tick()
    fence(bench, WALL)
    with pytest.raises(InputError, match="wall"):  # The straight way back is clear, but braking takes 10°.
        bench.driver.move(to(shoulder_pitch=0))
    bench.driver.cancel()
    bench.tick(30)
    assert math.degrees(bench.driver.status.angles[0]) < 77


def test_an_arm_inside_an_obstacle_may_leave_but_not_go_deeper_or_come_back(fence):
    bench = Bench()
    bench.go(to(shoulder_pitch=82))
    fence(bench, WALL)
    for deeper in (82.05, 90, 125):
        with pytest.raises(InputError, match="wall"):
            bench.driver.move(to(shoulder_pitch=deeper))
    assert bench.go(to(shoulder_pitch=81.9)).ok
    with pytest.raises(InputError, match="wall"):
        bench.driver.move(Trajectory(["shoulder_pitch"], [[1.0], [math.radians(81.9)]], [0, 0]))
    assert bench.go(to(shoulder_pitch=0)).ok


def test_random_commands_never_take_the_fingertip_into_a_box(fence, arm_chain):
    box = Box("crate", (0.15, -0.5, 0.3), (0.7, 0.0, 0.6))
    bench, random, refused, postures = fence(Bench(), box), np.random.default_rng(0), 0, []
    for _ in range(300):
        try:
            goal = random.uniform(arm_chain.lower, arm_chain.upper)
            bench.driver.move(Trajectory(arm_chain.joint_names, [goal], [0]))
        except InputError:
            refused += 1
            bench.driver.cancel()
        for _ in range(random.integers(30)):
            bench.tick()
            postures.append(bench.driver.status.angles)
    tips = arm_chain.fingertips(postures)
    assert 30 < refused < 290 and np.ptp(tips, axis=0).max() > 0.3
    assert not ((tips > box.lower) & (tips < box.upper)).all(axis=1).any()


def test_a_model_of_another_arm_is_refused(arm_chain):
    with pytest.raises(InputError, match="the model has the joint shoulder_pitch"):
        Guard(Clearance(arm_chain, Obstacles()), MAPS["feetech"].joint_names)
