"""Real bags, written by rosbags and mcap, through ``import_bag`` and the command."""

import math
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from rosbags.typesys import get_types_from_msg
from scipy.spatial.transform import Rotation

from benchmarks.recorded_arm import (
    NAMES,
    START,
    TYPES,
    Event,
    Recording,
    build,
    fingertips,
    header,
    message_of,
    write_bag,
)
from ik_som_ros.collection import tally as why
from ik_som_ros.collection.bags.decoding import JOINT_STATE, Decoder
from ik_som_ros.collection.bags.importing import import_bag
from ik_som_ros.collection.bags.sources import DRIVER_STATUS, Sources
from ik_som_ros.errors import InputError
from ik_som_ros.files import shipped
from ik_som_ros.samples import read_samples

RECORDING = Recording()
EVENTS = list(RECORDING.events())
JOINTS = [event for event in EVENTS if event.topic == "/joint_states"]
READINGS = [event for event in EVENTS if event.topic == "/fingertip"]
PERIOD = RECORDING.rest + RECORDING.move


@pytest.fixture
def bag(tmp_path):
    def write(*streams, name="bag", **options):
        events = sorted((event for stream in streams for event in stream), key=lambda event: event.received)
        return write_bag(tmp_path / name, events, **options)

    return write


def imported(path, poses=slice(None), **sources):
    """Import, check that exactly these poses came out right, and return what was said and the pairs."""
    output = path.parent / "pairs.csv"
    result = import_bag(path, output, Sources(**sources))
    pairs = read_samples(output)
    assert pairs.joint_names == NAMES and result.tally.kept == len(pairs)
    expected = RECORDING.poses[: len(pairs)] if poses is None else RECORDING.poses[poses]
    np.testing.assert_allclose(pairs.joints, expected, atol=1e-3)
    assert np.linalg.norm(pairs.positions - fingertips(expected), axis=1).max() < 0.002
    return "\n".join([*result.losses, *result.tally.remarks(), result.tally.summary()]), pairs


def refused(path, match, **sources):
    output = path.parent / "pairs.csv"
    output.write_text("old")
    with pytest.raises(InputError, match=match) as caught:
        import_bag(path, output, Sources(**sources))
    assert output.read_text() == "old" and "\n" not in str(caught.value)


def some_joints(columns, events=JOINTS, **changes):
    return [e._replace(names=NAMES[columns], values=e.values[columns], **changes) for e in events]


def storage_file(path):
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def edit_metadata(path, edit):
    content = yaml.safe_load((path / "metadata.yaml").read_text())
    edit(content["rosbag2_bagfile_information"])
    (path / "metadata.yaml").write_text(yaml.safe_dump(content))


def transform(stamp, parent, child, shift, turn=(0, 0, 0, 1)):
    moved = build(
        "geometry_msgs/Transform",
        translation=build("geometry_msgs/Vector3", **dict(zip("xyz", shift, strict=True))),
        rotation=build("geometry_msgs/Quaternion", **dict(zip("xyzw", turn, strict=True))),
    )
    return build(
        "geometry_msgs/TransformStamped", header=header(stamp, parent), child_frame_id=child, transform=moved
    )


def on_tf(event, *transforms, topic="/tf"):
    return event._replace(topic=topic, values=build("tf2_msgs/TFMessage", transforms=list(transforms)))


# What was recorded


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


# Finding the topics


def test_a_pose_topic_is_found(bag):
    def as_pose(event):
        point, turn = message_of(event), build("geometry_msgs/Quaternion", x=0, y=0, z=0, w=1)
        pose = build("geometry_msgs/Pose", position=point.point, orientation=turn)
        return event._replace(
            topic="/aruco", values=build("geometry_msgs/PoseStamped", header=point.header, pose=pose)
        )

    assert imported(bag(JOINTS, map(as_pose, READINGS)))[1].frame == "camera"


def test_several_candidates_are_listed(bag):
    path = bag(EVENTS, [e._replace(topic="/clicked_point") for e in READINGS[:2]])
    refused(path, "several .*: /clicked_point, /fingertip; choose with --fingertip-topic")
    refused(path, "no fingertip .* named /tip; it holds .*/fingertip", fingertip_topic="/tip")
    imported(path, fingertip_topic="fingertip")


def test_joint_topics_can_be_merged(bag):
    path = bag(some_joints(slice(3), topic="/a"), some_joints(slice(3, 5), topic="/b"), READINGS)
    refused(path, "several JointState topics: /a, /b")
    imported(path, joint_topics=("/b", "/a"))


def test_a_whole_robots_joints_need_choosing(bag):
    others = tuple(f"finger{i}" for i in range(10))
    path = bag([e._replace(names=others + NAMES, values=[0.0] * 10 + e.values) for e in JOINTS], READINGS)
    refused(path, "2 to 12 joints, not 15 .*--joints")
    refused(path, "no position was reported for elbow", joint_names=("j1", "elbow"))
    imported(path, joint_names=NAMES)


def test_the_one_travelling_tf_frame_is_the_fingertip(bag):
    markers = [on_tf(e, transform(e.stamp, "camera", "tag", e.values)) for e in READINGS]
    links = [
        on_tf(e, transform(e.stamp, "base", "link", (0, 0, 0.1), (0, 0, e.values[0], 1))) for e in JOINTS
    ]
    path = bag(JOINTS, markers, links)
    assert imported(path)[1].frame == "camera"
    refused(path, "no moving transform of 'hand'; the frames are link, tag", fingertip_frame="hand")
    second = [on_tf(e, transform(e.stamp, "camera", "ball", e.values)) for e in READINGS]
    refused(bag(JOINTS, markers, second, name="two"), "several TF frames travel: ball, tag")


def test_tf_is_followed_through_static_frames(bag):
    camera, table, tag = (Rotation.from_rotvec(v) for v in ((0.3, -1, 0.5), (0, 0, 2), (1, 0.2, 0)))
    camera_at, table_at, offset = np.array([1, 0.2, 0.5]), np.array([0, -1, 0.7]), np.array([0.03, 0, 0.01])
    fixed = [
        transform(0, "room", "camera", camera_at, camera.as_quat()),
        transform(0, "room", "table", table_at, table.as_quat()),
        transform(0, "tag", "tip", offset),
    ]
    seen = camera.inv().apply(table.apply([e.values for e in READINGS]) + table_at - camera_at) - tag.apply(
        offset
    )
    markers = [
        on_tf(e, transform(e.stamp, "camera", "tag", at, tag.as_quat()))
        for e, at in zip(READINGS, seen, strict=True)
    ]
    path = bag(JOINTS, markers, [on_tf(JOINTS[0], *fixed, topic="/tf_static")])
    assert imported(path, fingertip_frame="tip", sensor_frame="table")[1].frame == "table"


# Storage


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("compression", ["", "file", "message"])
def test_every_storage_is_read_with_and_without_metadata(bag, storage, compression):
    path = bag(EVENTS, storage=storage, compression=compression)
    assert "lost" not in imported(path)[0]
    (path / "metadata.yaml").unlink()
    assert "metadata.yaml is missing" in imported(path)[0]
    imported(storage_file(path))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_metadata_that_disagrees_with_the_file_hides_nothing(bag, storage):
    def spoil(metadata):
        metadata["storage_identifier"] = ""
        for topic in metadata["topics_with_message_count"]:
            topic["topic_metadata"]["offered_qos_profiles"] = "- history: 1\n  depth: 7"

    path = bag(EVENTS, storage=storage)
    edit_metadata(path, spoil)
    imported(path)


def test_a_split_bag_is_one_recording_and_a_missing_file_is_named(bag):
    path = bag(EVENTS)
    storage_file(path).unlink()
    for index, part in enumerate(np.array_split(np.arange(len(EVENTS)), 12)):
        shutil.move(
            storage_file(bag([EVENTS[i] for i in part], name=f"part{index}")), path / f"bag_{index}.mcap"
        )
    edit_metadata(path, lambda m: m.update(relative_file_paths=[f"bag_{index}.mcap" for index in range(12)]))
    assert "lost" not in imported(path)[0]
    (path / "bag_11.mcap").unlink()
    said, _ = imported(path, slice(7))
    assert "bag_11.mcap is listed in metadata.yaml but missing" in said and "on /fingertip are lost" in said


def test_a_humble_bag_has_no_definitions(bag):
    path = bag(EVENTS, storage="sqlite3")
    with closing(sqlite3.connect(storage_file(path))) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    assert "damaged" not in imported(path)[0]


def test_rows_left_in_the_write_ahead_log_are_read(bag, tmp_path):
    file, crashed = storage_file(bag(EVENTS, storage="sqlite3")), tmp_path / "crashed"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 300").fetchall()
        database.executescript("DELETE FROM messages WHERE id > 300; PRAGMA journal_mode = WAL; BEGIN")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        database.execute("COMMIT")
        shutil.copytree(file.parent, crashed)
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert "lost" not in imported(crashed)[0]
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def rechunk(file, **options):
    with file.open("rb") as stream:
        messages = list(make_reader(stream).iter_messages())
    with file.open("wb") as stream:
        writer, channels = Writer(stream, **options), {}
        writer.start("ros2")
        for schema, channel, message in messages:
            if channel.id not in channels:
                number = writer.register_schema(schema.name, schema.encoding, schema.data)
                channels[channel.id] = writer.register_channel(channel.topic, "cdr", number)
            writer.add_message(channels[channel.id], message.log_time, message.data, message.publish_time)
        writer.finish()


@pytest.mark.parametrize("kind", ["one chunk", "zstd chunks", "no chunks", "sqlite3"])
def test_a_bag_cut_short_is_salvaged(bag, kind):
    path = bag(EVENTS, storage="sqlite3" if kind == "sqlite3" else "mcap")
    file = storage_file(path)
    if kind.endswith("chunks"):
        rechunk(file, chunk_size=8000, compression=CompressionType.ZSTD, use_chunking=kind == "zstd chunks")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    said, pairs = imported(path, None)
    assert 3 <= len(pairs) <= 6
    assert "cut short" in said and f"of the {len(JOINTS)} messages on /joint_states are lost" in said


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_random_damage_never_crashes(bag, storage):
    file, random = storage_file(bag(EVENTS[:400], storage=storage)), np.random.default_rng(0)
    whole, outcomes = np.frombuffer(file.read_bytes(), np.uint8), set()
    for _ in range(25):
        damaged = whole[: random.choice([len(whole), random.integers(1, len(whole))])].copy()
        damaged[random.integers(len(damaged), size=20)] = random.integers(256, size=20)
        file.write_bytes(damaged.tobytes())
        try:
            outcomes.add(import_bag(file, file.parent / "pairs.csv").tally.kept > 0)
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


@settings(max_examples=100)
@given(st.text(max_size=9), st.lists(st.text(max_size=9), max_size=5), st.integers(0, 5))
def test_the_quick_reading_of_joint_states_agrees_with_rosbags(frame, names, count):
    decoder = Decoder()
    for stamp in (5.25, 6.5):
        positions, others = np.arange(count) + stamp, dict.fromkeys(("velocity", "effort"), np.ones(2))
        message = build(
            "sensor_msgs/JointState", header=header(stamp, frame), name=names, position=positions, **others
        )
        data = bytes(TYPES.serialize_cdr(message, JOINT_STATE))
        assert decoder.joint_state(data) == (names, tuple(positions), stamp)
    assert decoder.joint_state(data[:14]) is None


def test_memory_does_not_grow_with_the_bag(bag, monkeypatch):
    monkeypatch.setattr("ik_som_ros.collection.readings.MAX_READINGS", 256)
    peaks = []
    for count in (10, 10, 60):
        path = bag(Recording(count).events(), name=f"bag{len(peaks)}", storage="sqlite3")
        tracemalloc.start()
        import_bag(path, path.parent / "pairs.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 100_000


def test_what_is_no_bag_is_refused(tmp_path):
    refused(tmp_path / "absent", "no such file")
    for name, words in (("a.mcap", "no message could be read"), ("a.db3", "no message"), ("a.bag", "ROS 1")):
        (tmp_path / name).touch()
        refused(tmp_path / name, words)
    (tmp_path / "folder").mkdir()
    refused(tmp_path / "folder", "not a ROS 2 bag")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("abitobot_jointstates_mcap", r"no fingertip .*/joint_states \(JointState\)"),
        ("rosbag2_talker_mcap", r"no JointState topic; .*/topic \(String\)"),
        ("rosbag2_talker_sqlite3", r"no JointState topic; .*/topic \(String\)"),
    ],
)
def test_other_peoples_bags_are_read_and_what_they_lack_is_named(shared, tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        import_bag(shared / "bags" / name, tmp_path / "pairs.csv")


def test_the_command_needs_no_ros(bag, tmp_path):
    program = "import sys; sys.modules['rclpy'] = None; from ik_som_ros.cli.main import main; main()"
    command = [sys.executable, "-c", program, "import-bag", bag(EVENTS), "-o", tmp_path / "pairs.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "pairs.csv: kept 8, rejected 0" in done.stdout
    failed = subprocess.run([*command, "--still-time", "5"], capture_output=True, text=True)
    assert failed.returncode == 2 and failed.stderr.count("\n") == 1
    assert len(read_samples(tmp_path / "pairs.csv")) == 8
