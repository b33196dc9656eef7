"""One storage file of a bag: whole, through ``rosbags``, or damaged, as far as it can be read."""

from __future__ import annotations

import io
import sqlite3
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

import zstandard
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags.rosbag2 import Reader

MAX_RECORD_BYTES = 2**30
# Opcode, length, two times, uncompressed size, CRC, and the length of the compression's name.
CHUNK_HEAD = struct.Struct("<BQQQQII")
CHUNK_OPCODE = 6

#: The topic, the receive time in nanoseconds, and the serialised message.
RawMessage = tuple[str, int, bytes]


@dataclass(frozen=True)
class Topic:
    """``definition`` is the type's .msg text, or "" if the bag has none."""

    name: str
    type: str
    count: int
    definition: str = ""


class Part(Protocol):
    topics: list[Topic]

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        """The messages on these topics, as they were received."""


class WholePart:
    """Opened as a file, since ``rosbags`` skips a folder's topics whose QoS differs from the metadata's."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with Reader(path) as reader:
            self.topics = [Topic(c.topic, c.msgtype, c.msgcount, c.msgdef.data) for c in reader.connections]

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        with Reader(self._path) as reader:
            if wanted := [connection for connection in reader.connections if connection.topic in topics]:
                for connection, received, data in reader.messages(wanted):
                    yield connection.topic, received, data


class SalvagedMcap:
    """Reads from the start, without the index at the end."""

    def __init__(self, path: Path) -> None:
        self._path = path
        counts = Counter((topic, kind, text) for topic, kind, text, _ in self._all())
        self.topics = [Topic(topic, kind, count, text) for (topic, kind, text), count in counts.items()]

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        return ((topic, m.log_time, m.data) for topic, _, _, m in self._all() if topic in topics)

    def _all(self) -> Iterator[tuple[str, str, str, Message]]:
        schemas: dict[int, tuple[str, str]] = {}
        channels: dict[int, tuple[str, str, str]] = {}
        with self._path.open("rb") as file:
            for record in _mcap_records(file):
                if isinstance(record, Message) and record.channel_id in channels:
                    yield *channels[record.channel_id], record
                elif isinstance(record, Schema):
                    schemas[record.id] = record.name, record.data.decode(errors="replace")
                elif isinstance(record, Channel):
                    channels[record.id] = record.topic, *schemas.get(record.schema_id, ("", ""))


def _mcap_records(file: IO[bytes]) -> Iterator[Any]:
    """Every record up to the damage. A reader given arbitrary bytes may raise anything."""
    whole_until = 0
    with suppress(Exception):
        for record in StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records:
            whole_until = file.tell()
            if not isinstance(record, Chunk):
                yield record
            elif record.uncompressed_size <= MAX_RECORD_BYTES:
                with suppress(Exception):
                    yield from breakup_chunk(record, validate_crc=True)
        return
    with suppress(Exception):
        file.seek(whole_until)
        yield from _cut_chunk_records(file)


def _cut_chunk_records(file: IO[bytes]) -> Iterator[Any]:
    """The chunk that was being written may hold a minute of a bag, or all of a short one."""
    opcode, *_, name_length = CHUNK_HEAD.unpack(file.read(CHUNK_HEAD.size))
    compression = file.read(min(name_length, 16))
    file.seek(8, io.SEEK_CUR)
    if opcode == CHUNK_OPCODE and compression in (b"", b"zstd"):
        stream = zstandard.ZstdDecompressor().stream_reader(file) if compression else file
        yield from StreamReader(stream, skip_magic=True, record_size_limit=MAX_RECORD_BYTES).records


class SalvagedSqlite:
    """Reads rows in the order they were written, without the index, until a page is missing."""

    def __init__(self, path: Path) -> None:
        self._uri = f"{path.resolve().as_uri()}?immutable=1"
        counts = Counter(topic for (topic,) in self._rows("SELECT topic_id FROM messages NOT INDEXED"))
        texts = dict(self._rows("SELECT topic_type, encoded_message_definition FROM message_definitions"))
        listed = list(self._rows("SELECT id, name, type FROM topics"))
        self._names = {number: name for number, name, _ in listed}
        self.topics = [
            Topic(name, kind, counts[number], texts.get(kind, "")) for number, name, kind in listed
        ]

    def messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        for number, received, data in self._rows(
            "SELECT topic_id, timestamp, data FROM messages NOT INDEXED"
        ):
            if self._names.get(number) in topics and isinstance(received, int) and isinstance(data, bytes):
                yield self._names[number], received, data

    def _rows(self, query: str) -> Iterator[Any]:
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._uri, uri=True)) as database:
            # Otherwise SQLite refuses a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            yield from database.execute(query)
