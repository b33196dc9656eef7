"""A bag as one stream of messages, whatever its storage, splitting, compression or damage."""

from __future__ import annotations

import re
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from ik_som_ros.collection.bags.parts import Part, RawMessage, SalvagedMcap, SalvagedSqlite, Topic, WholePart
from ik_som_ros.collection.joints import natural_key
from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike, read_yaml

STORAGE_NAME = re.compile(r".*\.(mcap|db3)(\.zstd)?")


class Bag:
    """The storage files are the truth. The metadata serves only to tell what is missing, in ``losses``."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self.files = _storage_files(path)
        self.losses: list[str] = []
        self.topics: dict[str, Topic] = {}
        self._parts = {file.name: self._open(file, scratch) for file in self.files}
        for topic in (topic for part in self._parts.values() for topic in part.topics if topic.count):
            before = self.topics.get(topic.name)
            self.topics[topic.name] = replace(before, count=before.count + topic.count) if before else topic
        if path.is_dir():
            self._compare_with_metadata()
        if not self.topics:
            raise InputError("; ".join([f"{path}: no message could be read", *self.losses]))

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """The messages on these topics, as they were received. They may be compressed one by one."""
        for name, part in self._parts.items():
            count = 0
            try:
                for message in part.messages(topics):
                    count += 1
                    yield message
            except Exception:  # A reader given a damaged file may raise anything.
                total = sum(topic.count for topic in part.topics if topic.name in topics)
                loss = f"{name} is damaged; {total - count} of the {total} messages wanted from it are lost"
                self.losses += [loss] * (loss not in self.losses)

    def _open(self, file: Path, scratch: Path) -> Part:
        readable = _decompressed(file, scratch) if file.suffix == ".zstd" else _with_log(file, scratch)
        with suppress(Exception):
            return WholePart(readable)
        part = SalvagedMcap(readable) if readable.suffix == ".mcap" else SalvagedSqlite(readable)
        count = sum(topic.count for topic in part.topics)
        self.losses.append(
            f"{file.name} is cut short or damaged; {count} messages were saved, any later are lost"
        )
        return part

    def _compare_with_metadata(self) -> None:
        try:
            listed = read_yaml(self.path / "metadata.yaml")["rosbag2_bagfile_information"]
            files = [Path(name).name.removesuffix(".zstd") for name in listed["relative_file_paths"]]
            counts = {
                str(entry["topic_metadata"]["name"]): int(entry["message_count"])
                for entry in listed["topics_with_message_count"]
            }
        except (ValueError, KeyError, TypeError):
            self.losses.append(
                "metadata.yaml is missing or unreadable, so whether the bag is whole is unknown"
            )
            return
        present = {file.name.removesuffix(".zstd") for file in self.files}
        self.losses += [
            f"{name} is listed in metadata.yaml but missing" for name in files if name not in present
        ]
        for name, count in counts.items():
            if (lost := count - (self.topics[name].count if name in self.topics else 0)) > 0:
                self.losses.append(f"{lost} of the {count} messages on {name} are lost")


@contextmanager
def open_bag(path: PathLike) -> Iterator[Bag]:
    """Open a bag's folder, its metadata.yaml or one storage file. Nothing in the bag is changed."""
    path = Path(path).expanduser()
    with TemporaryDirectory(prefix="ik-som-") as scratch:
        try:
            bag = Bag(path.parent if path.name == "metadata.yaml" else path, Path(scratch))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        yield bag


def _storage_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix == ".bag" and path.is_file():
        raise InputError(
            f"{path} is a ROS 1 bag; convert it first: rosbags-convert --src {path.name} --dst NEW"
        )
    found = {f for f in (path.iterdir() if path.is_dir() else [path]) if STORAGE_NAME.fullmatch(f.name)}
    # A recorder killed while compressing leaves the whole file beside a partial copy.
    files = [f for f in found if f.is_file() and not (f.suffix == ".zstd" and f.with_suffix("") in found)]
    if not files:
        raise InputError(f"{path} is not a ROS 2 bag: expected .mcap or .db3 files, or a folder of them")
    return sorted(files, key=lambda file: natural_key(file.name))


def _decompressed(file: Path, scratch: Path) -> Path:
    """As much of the file as decompresses. Opening the result shows whether that was all."""
    with file.open("rb") as source, (scratch / file.stem).open("wb") as copy, suppress(zstandard.ZstdError):
        zstandard.ZstdDecompressor().copy_stream(source, copy)
    return scratch / file.stem


def _with_log(file: Path, scratch: Path) -> Path:
    """The file, or a copy that has taken in the write-ahead log, which ``rosbags`` would not look at."""
    log = file.with_name(f"{file.name}-wal")
    if not (log.is_file() and log.stat().st_size):
        return file
    for original in (file, log):
        shutil.copyfile(original, scratch / original.name)
    with suppress(sqlite3.Error), closing(sqlite3.connect(scratch / file.name)) as database:
        database.execute("PRAGMA journal_mode = DELETE")
    return scratch / file.name
