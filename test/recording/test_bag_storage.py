"""Reading real bags, written by rosbags and mcap, whole or damaged."""

import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
import yaml
from bag_kit import EVENTS, JOINTS, imported, refused
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from benchmarks.recorded_arm import (
    TYPES,
    Recording,
    build,
    header,
)
from ik_som_ros.collection.bags.decoding import JOINT_STATE, Decoder
from ik_som_ros.collection.bags.importing import import_bag
from ik_som_ros.errors import InputError


def storage_file(path):
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def edit_metadata(path, edit):
    content = yaml.safe_load((path / "metadata.yaml").read_text())
    edit(content["rosbag2_bagfile_information"])
    (path / "metadata.yaml").write_text(yaml.safe_dump(content))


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
