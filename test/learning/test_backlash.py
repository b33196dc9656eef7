import numpy as np

from ik_som_ros.calibration.backlash import compensate

PLAY = np.array([0.01, 0.0, 0.02])
LOWER, UPPER = np.full(3, -2.0), np.full(3, 2.0)


def test_shafts_rest_where_wanted_after_steps_of_any_size():
    rng = np.random.default_rng(0)
    command, shaft, wanted = np.zeros(3), np.zeros(3), np.zeros(3)
    for _ in range(2000):
        last, wanted = wanted, np.clip(wanted + rng.normal(size=3) * rng.choice([0, 0.002, 0.5]), -1.9, 1.9)
        command = compensate(command, wanted, PLAY, LOWER, UPPER, last)
        shaft = np.clip(shaft, command - PLAY, command + PLAY)
        np.testing.assert_allclose(shaft, wanted, atol=1e-8)


def test_the_overshoot_stops_at_the_limits():
    command = compensate(np.zeros(3), [2.0, 1.0, -1.99], PLAY, LOWER, UPPER)
    np.testing.assert_array_equal(command, [2.0, 1.0, -2.0])


def test_asking_for_the_same_posture_again_moves_nothing():
    wanted = np.array([0.5, -0.5, -1.0])
    first = compensate(np.zeros(3), wanted, PLAY, LOWER, UPPER)
    np.testing.assert_allclose(compensate(first, wanted, PLAY, LOWER, UPPER, wanted), first)
