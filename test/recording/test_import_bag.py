"""Which pairs ``import_bag`` and its command make of what was recorded."""

import math
import subprocess
import sys

import numpy as np
import pytest
from bag_kit import EVENTS, JOINTS, PERIOD, READINGS, imported, refused, some_joints
from rosbags.typesys import get_types_from_msg

from benchmarks.recorded_arm import (
    NAMES,
    START,
    TYPES,
    Event,
    Recording,
)
from ik_som_ros.collection import tally as why
from ik_som_ros.collection.bags.importing import import_bag
from ik_som_ros.collection.bags.sources import DRIVER_STATUS
from ik_som_ros.errors import InputError
from ik_som_ros.files import shipped
from ik_som_ros.samples import read_samples


def test_joint_order_that_changes_gives_the_same_pairs(bag):
    random = np.random.default_rng(0)
    orders = [random.permutation(5) for _ in JOINTS]
    shuffled = [
        e._replace(names=[NAMES[i] for i in order], values=[e.values[i] for i in order])
        for e, order in zip(JOINTS, orders, strict=True)
    ]
    clean = imported(bag(EVENTS, name="clean"))[1]
    np.testing.assert_array_equal(imported(bag(shuffled, READINGS))[1].positions, clean.positions)


def test_two_publishers_are_merged(bag):
    imported(bag(some_joints(slice(3, 5), JOINTS[::5]), some_joints(slice(3)), READINGS))


def test_each_publishers_joints_have_their_own_age(bag):
    wrist = [e for e in some_joints(slice(3, 5)) if not 2 * PERIOD - 0.7 < e.stamp - START < 4 * PERIOD - 0.3]
    said, _ = imported(bag(some_joints(slice(3)), wrist, READINGS), [0, 1, 4, 5, 6, 7])
    assert f"2: {why.STALE_JOINTS}" in said


def test_a_publisher_that_starts_late_is_not_left_out(bag):
    wrist = [e for e in some_joints(slice(3, 5)) if e.stamp > START + 2 * PERIOD - 0.3]
    imported(bag(some_joints(slice(3)), wrist, READINGS), slice(2, None))


@pytest.mark.parametrize("every", [1, 5, 50])
@pytest.mark.parametrize("columns", [slice(5), slice(1, 2)])
def test_conflicting_publishers_are_reported(bag, every, columns):
    zeros = [e._replace(received=e.received + 0.004, values=[0.0] * 5) for e in JOINTS[::every]]
    path = bag(EVENTS, some_joints(columns, zeros))
    try:
        said = "\n".join(import_bag(path, path.parent / "pairs.csv").tally.remarks())
    except InputError as error:
        said = str(error)
    assert "two publishers give it different values" in said


@pytest.mark.parametrize("zeroed", [("/joint_states", "/fingertip"), ("/joint_states",), ("/fingertip",)])
def test_zero_stamps_fall_back_on_receive_times(bag, zeroed):
    said, _ = imported(bag([e._replace(stamp=0) if e.topic in zeroed else e for e in EVENTS]))
    assert said.count("are zero, so receive times are used") == len(zeroed)


@pytest.mark.parametrize(
    ("topic", "shift", "words"),
    [
        ("/joint_states", 100 - START, "stamped in wall time and the joint states in sim time"),
        ("/fingertip", 100 - START, "stamped in sim time and the joint states in wall time"),
        ("/fingertip", 1.5, "stamped +1.5 s from the joint states"),
    ],
)
def test_a_clock_mismatch_is_named(bag, topic, shift, words):
    said, _ = imported(bag([e._replace(stamp=e.stamp + shift) if e.topic == topic else e for e in EVENTS]))
    assert words in said


def test_sim_time_on_both_topics_needs_no_remark(bag):
    said, pairs = imported(bag([e._replace(stamp=e.stamp - START + 100) for e in EVENTS]))
    assert "clock" not in said and 100 < pairs.times[0] < 102


def hidden(event):
    return 2 * PERIOD - 0.5 < event.stamp - START < 2 * PERIOD + 4.5


@pytest.mark.parametrize(
    ("instead", "counted"),
    [
        (lambda event, last: None, f"2: {why.NO_FINGERTIP}"),
        (lambda event, last: event._replace(values=[math.nan] * 3), f"{why.INVALID_READING}: 150"),
        (lambda event, last: event._replace(values=[0.0] * 3), f"{why.INVALID_READING}: 150"),
        (lambda event, last: event._replace(values=last.values), f"2: {why.FROZEN}"),
        (lambda event, last: last._replace(received=event.received), f"{why.REPEATED_READING}: 150"),
        (lambda event, last: event._replace(names="other_camera"), f"{why.OTHER_FRAME}: 150"),
    ],
    ids=["silent", "nan", "zero", "frozen", "resent", "other frame"],
)
def test_a_hidden_marker_is_counted_and_its_last_position_never_reused(bag, instead, counted):
    last = READINGS[[hidden(event) for event in READINGS].index(True) - 1]
    readings = filter(None, (instead(event, last) if hidden(event) else event for event in READINGS))
    said, _ = imported(bag(JOINTS, readings), [0, 1, 4, 5, 6, 7])
    assert counted in said


def test_flips_are_skipped_and_counted(bag):
    steady = [e for e in Recording(wild_share=0).events() if e.topic == "/fingertip"]
    flipped = [e._replace(values=np.negative(e.values)) if i % 20 == 7 else e for i, e in enumerate(steady)]
    said, _ = imported(bag(JOINTS, flipped))
    assert 10 <= int(said.split(f"{why.WILD_READING}: ")[1].split()[0]) <= 24


@pytest.mark.parametrize("lag", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("stamps_show_it", [False, True])
def test_a_lagging_camera_gives_only_settled_pairs(bag, lag, stamps_show_it):
    late = [e for e in Recording(lag=lag).events() if e.topic == "/fingertip"]
    imported(bag(JOINTS, [e._replace(stamp=e.stamp - lag * stamps_show_it) for e in late]))


def test_latency_that_varies_from_reading_to_reading(bag):
    random = np.random.default_rng(0)
    imported(bag(JOINTS, [e._replace(received=e.stamp + random.uniform(0.1, 0.9)) for e in READINGS]))


def test_broken_joint_states_are_skipped_and_counted(bag):
    broken = [e._replace(values=[math.nan] * 5 if i % 2 else []) for i, e in enumerate(JOINTS[5:205:20])]
    assert f"{why.INVALID_JOINTS}: 10" in imported(bag(EVENTS, broken))[0]


def test_an_arm_that_never_pauses_is_an_error_with_its_reason(bag):
    refused(bag(Recording(rest=0).events()), "gave no pairs: the joints never stayed")


def test_a_marker_that_is_never_seen_is_an_error_with_its_reason(bag):
    refused(bag(JOINTS, [e._replace(values=[math.nan] * 3) for e in READINGS]), f"8: {why.NO_FINGERTIP}.*NaN")


def test_the_drivers_status_gives_each_pair_its_calibration(bag):
    TYPES.register(get_types_from_msg(shipped("msg/DriverStatus.msg").read_text(), DRIVER_STATUS))
    blank = dict.fromkeys(("lower", "upper", "park"), np.empty(0)) | {"joint_names": [], "message": ""}
    statuses = [
        Event(START + time, "/driver_status", 0, "", status)
        for time, name in ((0.3, "old"), (5 * PERIOD - 0.4, "new"))
        for status in [
            TYPES.types[DRIVER_STATUS](state=2, moving=False, measured=True, calibration=name, **blank)
        ]
    ]
    path = bag(EVENTS, statuses)
    assert "calibration changed" in import_bag(path, path.parent / "pairs.csv").tally.notes["calibration"]
    with pytest.raises(InputError, match=r"different servo calibrations \(5 in 'old', 3 in 'new'\)"):
        read_samples(path.parent / "pairs.csv")
    assert read_samples(path.parent / "pairs.csv", calibration="new").measured.tolist() == [True] * 3


def test_the_command_needs_no_ros(bag, tmp_path):
    program = "import sys; sys.modules['rclpy'] = None; from ik_som_ros.cli.main import main; main()"
    command = [sys.executable, "-c", program, "import-bag", bag(EVENTS), "-o", tmp_path / "pairs.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "pairs.csv: kept 8, rejected 0" in done.stdout
    failed = subprocess.run([*command, "--still-time", "5"], capture_output=True, text=True)
    assert failed.returncode == 2 and failed.stderr.count("\n") == 1
    assert len(read_samples(tmp_path / "pairs.csv")) == 8
