"""The pairer on made-up streams, checked against the geometry that made them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.recorded_arm import NAMES, START, Recording, fingertips
from ik_som_ros.collection import tally as why
from ik_som_ros.collection.averaging import last_rest
from ik_som_ros.collection.pairing import Pairer
from ik_som_ros.collection.settings import PairingSettings
from ik_som_ros.errors import InputError


def pair_up(events, **options):
    pairs = []
    pairer = Pairer(lambda pair: pairs.append(pair) is None, PairingSettings(**options))
    for event in events:
        if event.topic == "/fingertip":
            pairer.readings.add(*event.values, event.names, event.stamp, event.received)
        elif event.topic == "/status":
            pairer.set_driver(*event.values)
        else:
            pairer.add_joints(event.names, event.values, event.stamp, event.received)
    pairer.decide()
    return pairs, pairer.tally


def errors(pairs):
    return np.array([math.dist(fingertips(np.array(pair.joints)), pair.position) for pair in pairs])


@settings(max_examples=60)
@given(
    rest=st.floats(0.2, 2.5),
    move=st.floats(0, 2),
    lag=st.floats(0, 0.9),
    noise=st.sampled_from([0, 0.001]),
    seed=st.integers(0, 1000),
)
def test_no_timing_gives_a_wrong_pair(rest, move, lag, noise, seed):
    pairs, tally = pair_up(Recording(8, rest, move, lag, noise, seed=seed).events())
    assert (errors(pairs) < 0.004).all()
    assert tally.kept == len(pairs) >= (7 if rest > max(lag + 0.7, 1.3) else 0)


def test_short_rests_are_kept_once_the_fingertip_is_seen_to_arrive():
    pairs, _ = pair_up(Recording(20, rest=0.6, move=0.6, lag=0.1).events())
    assert len(pairs) >= 18 and errors(pairs).max() < 0.002


def test_rests_too_short_to_tell_from_lag_need_the_users_word():
    events = list(Recording(10, rest=0.5, move=0.2, lag=0).events())
    pairs, tally = pair_up(events)
    assert not pairs and tally.rejected[why.TOO_BRIEF] == 10
    assert len(pair_up(events, max_lag=0)[0]) == 10


def test_approach_is_the_direction_of_the_last_move():
    recording = Recording()
    pairs, _ = pair_up(recording.events())
    assert [pair.approach for pair in pairs] == [
        (0,) * 5,
        *map(tuple, np.sign(np.diff(recording.poses, axis=0))),
    ]


def test_one_long_rest_is_one_pair():
    pairs, tally = pair_up(Recording(1, rest=300).events())
    assert len(pairs) == 1 and not tally.rejected


def test_encoder_noise_is_averaged_and_makes_no_extra_pairs():
    recording, random = Recording(12, rest=3), np.random.default_rng(0)
    events = [
        e._replace(values=(e.values + 0.0015 * random.integers(-1, 2, 5)).tolist()) if e.names == NAMES else e
        for e in recording.events()
    ]
    pairs, _ = pair_up(events)
    assert np.abs([pair.joints for pair in pairs] - recording.poses).max() < 0.001


def test_a_filtered_sensors_wander_is_accepted():
    events, state, random = [], np.zeros(3), np.random.default_rng(0)
    for event in Recording(20, rest=3, noise=0, wild_share=0).events():
        if event.topic == "/fingertip":
            state = 0.8 * state + 0.2 * random.normal(0, 0.003, 3)
            event = event._replace(values=(event.values + state).tolist())
        events.append(event)
    pairs, _ = pair_up(events)
    assert len(pairs) == 20 and errors(pairs).max() < 0.003


def test_a_fault_spoils_its_rest_and_those_until_it_clears():
    recording = Recording(rest=1.5, move=0.9)
    events = list(recording.events())
    for time, state in ((0, 2), (2 * 2.4 + 1.4, 3), (5 * 2.4 - 0.3, 2)):
        events.append(events[0]._replace(received=START + time, topic="/status", values=(state, True, "abc")))
    pairs, tally = pair_up(sorted(events, key=lambda event: event.received))
    np.testing.assert_allclose([pair.joints for pair in pairs], recording.poses[[0, 1, 5, 6, 7]])
    assert tally.rejected == {why.NOT_DRIVEN: 3}
    assert {(pair.measured, pair.calibration) for pair in pairs} == {(True, "abc")}


def test_a_marker_that_is_not_on_the_arm_is_noticed():
    random = np.random.default_rng(0)
    events = [
        e._replace(values=random.normal(0.3, 0.001, 3).tolist()) if e.topic == "/fingertip" else e
        for e in Recording().events()
    ]
    assert pair_up(events)[1].rejected == {why.NOT_FOLLOWING: 7}


def test_time_that_starts_again_is_followed():
    once = list(Recording(3).events())
    pairs, _ = pair_up(once + once)
    assert len(pairs) == 6 and errors(pairs).max() < 0.002


@pytest.mark.parametrize("speed", [0.03, 0.1, 1.0])
def test_steady_motion_is_never_a_rest(speed):
    times, random = np.arange(30) / 30, np.random.default_rng(0)
    for _ in range(30):
        points = np.outer(times * speed, [1, 0, 0]) + random.normal(0, 0.0005, (30, 3))
        assert last_rest(np.column_stack([times, points]), PairingSettings(), 0) is None


def test_a_setting_out_of_range_is_named():
    with pytest.raises(InputError, match="max_lag must be from 0 to 10, not nan"):
        PairingSettings(max_lag=math.nan)
