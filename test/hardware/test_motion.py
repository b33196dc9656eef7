"""Curves are judged by finite differences of their positions, which is all that a servo sees."""

import numpy as np
import pytest

from ik_som_ros.motion.approach import approach, quickest_stop, straight_stop
from ik_som_ros.motion.curve import Caps
from ik_som_ros.motion.through import CORNER_CUT, through

CAPS = Caps((1.0, 2.0, 0.5), (3.0, 2.0, 8.0))
REST = [0.0, 0.0, 0.0]
DT = 0.005


def sampled(curve):
    times = np.arange(0, curve.duration + 3 * DT, DT)
    return np.array([[track.at(time)[0] for track in curve.tracks] for time in times])


def gap(polyline, point):
    """The largest joint difference to the nearest point of a polyline."""
    starts, legs = np.array(polyline), np.diff(polyline, axis=0, append=[polyline[-1]])
    shares = np.clip(np.sum((point - starts) * legs, axis=1) / (np.sum(legs**2, axis=1) + 1e-30), 0, 1)
    return np.abs(starts + shares[:, None] * legs - point).max(axis=1).min()


def assert_within_caps(positions, dt=DT):
    assert (np.abs(np.diff(positions, axis=0)) / dt <= np.multiply(CAPS.speed, 1 + 1e-6)).all()
    assert (np.abs(np.diff(positions, 2, axis=0)) / dt**2 <= np.multiply(CAPS.acceleration, 1 + 1e-3)).all()


def test_from_rest_it_is_the_quickest_straight_line():
    curve = approach(REST, REST, [2.0, 0.5, -0.1], CAPS)
    positions = sampled(curve)
    assert curve.duration == pytest.approx(2 / 1 + 1 / 3)
    assert positions == pytest.approx(np.outer(positions[:, 0], [1.0, 0.25, -0.05]))
    assert_within_caps(positions)


def test_a_time_that_can_be_met_is_met_exactly():
    assert approach(REST, REST, [1.0, 0, 0], CAPS, 5.0).duration == pytest.approx(5.0)
    assert approach(REST, [0.3, -1, 0], [1.0, 0, 0], CAPS, 5.0).duration == pytest.approx(5.0)
    assert approach(REST, REST, REST, CAPS, 2.0).duration == pytest.approx(2.0)


def test_any_motion_blends_into_any_target_and_all_joints_arrive_together():
    random = np.random.default_rng(0)
    for _ in range(300):
        start, target = random.uniform(-1, 1, (2, 3)) * random.choice([1e-3, 1.0])
        velocity = random.uniform(-1, 1, 3) * CAPS.speed
        curve = approach(start, velocity, target, CAPS, random.choice([0.0, 1.0]))
        positions = sampled(curve)
        assert_within_caps(np.vstack([start - velocity * DT, positions]))
        assert positions[-1] == pytest.approx(target, abs=1e-7)
        assert [track.starts[-1] for track in curve.tracks] == pytest.approx([curve.duration] * 3, abs=1e-6)
        furthest = np.array([start, target, start + velocity * np.abs(velocity) / 2 / CAPS.acceleration])
        assert (positions <= furthest.max(axis=0) + 1e-7).all()
        assert (positions >= furthest.min(axis=0) - 1e-7).all()


def test_braking_keeps_its_direction_or_is_quickest():
    velocity = [0.9, -1.0, 0.4]
    positions = sampled(approach(REST, velocity, straight_stop(REST, velocity, CAPS), CAPS))
    assert positions == pytest.approx(np.outer(positions[:, 0] / 0.9, velocity))
    assert positions[-1, 1] == pytest.approx(-0.25)
    assert quickest_stop(REST, velocity, CAPS) == pytest.approx([0.135, -0.25, 0.01])


def test_a_path_passes_its_points_inside_their_hull_and_the_caps():
    random = np.random.default_rng(1)
    for _ in range(60):
        count = random.integers(2, 12)
        steps = random.normal(size=(count, 3)) * random.choice([0, 1e-4, 0.01, 0.3], (count, 1))
        points, durations = np.cumsum(steps, axis=0), random.choice([0.0, 0.01, 0.5], count - 1)
        curve = through(points, durations, CAPS)
        positions = sampled(curve)
        assert_within_caps(np.vstack([points[0], positions]))
        assert positions[-1] == pytest.approx(points[-1], abs=1e-7)
        assert curve.duration >= durations.sum() - 1e-6
        assert (positions <= points.max(axis=0) + 1e-7).all() and (
            positions >= points.min(axis=0) - 1e-7
        ).all()
        fine, coarse = curve.polyline(1e-5), curve.polyline(1e-3)
        assert max(gap(fine, point) for point in points) <= CORNER_CUT + 1e-4
        assert max(gap(coarse, position) for position in positions[::20]) <= 1.5e-3


@pytest.mark.parametrize("count", [5, 41, 1001])
def test_a_smooth_timed_path_keeps_its_times(count):
    times = np.linspace(0, 4, count)
    points = np.outer(1 - np.cos(times * np.pi / 2), [0.2, 0.15, -0.1])
    curve = through(points, np.diff(times), CAPS)
    assert curve.duration == pytest.approx(4, abs=0.03)
    assert np.array([curve.at(time)[0] for time in times]) == pytest.approx(points, abs=0.01)


def test_a_dense_untimed_line_does_not_stop_at_its_points():
    curve = through(np.linspace(REST, [2.0, 0.5, 0], 1000), np.zeros(999), CAPS)
    assert curve.duration == pytest.approx(2 + 1 / 3, rel=1e-3)


def test_a_repeated_point_is_a_pause():
    curve = through(np.array([REST, [0.1, 0, 0], [0.1, 0, 0], REST]), np.ones(3), CAPS)
    assert [curve.at(time)[0][0] for time in (1.0, 1.5, 2.0, 3.0)] == pytest.approx([0.1, 0.1, 0.1, 0.0])
