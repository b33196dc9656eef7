"""Deserialising a bag's messages."""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from ik_som_ros.collection.bags.parts import Topic
from ik_som_ros.collection.clocks import seconds

JOINT_STATE = "sensor_msgs/msg/JointState"
MAX_MESSAGE_BYTES = 120_000
LITTLE_ENDIAN_CDR = b"\x00\x01"
# Four bytes of encapsulation and eight of stamp come before a message's frame.
FRAME_OFFSET = 12
REMEMBERED_LAYOUTS = 4


class _Layout(NamedTuple):
    """The bytes from a joint state's frame to its positions, the names in them, and a reader for the rest."""

    text: bytes
    names: Sequence[str]
    numbers: struct.Struct


@cache
def _standard_types() -> Any:
    """Humble's bags carry no definitions, and the standard types that we read have never changed."""
    return get_typestore(Stores.ROS2_HUMBLE)


class Decoder:
    """Decodes the standard types, and those that it has learned from the bag."""

    def __init__(self) -> None:
        self._standard = _standard_types().deserialize_cdr
        self._learned: dict[str, Any] = {}
        self._zstd = zstandard.ZstdDecompressor()
        self._layouts: deque[_Layout] = deque(maxlen=REMEMBERED_LAYOUTS)

    def learn(self, topic: Topic) -> bool:
        """Take a topic's type from the bag's own definition, and say whether it has a usable one."""
        types = get_typestore(Stores.EMPTY)
        try:
            types.register(get_types_from_msg(topic.definition, topic.type))
        except Exception:  # The definition is arbitrary text.
            return False
        self._learned[topic.type] = types.deserialize_cdr
        return bool(topic.definition)

    def decode(self, data: bytes, kind: str) -> Any:
        """The message, or None if it is damaged."""
        try:
            return self._learned.get(kind, self._standard)(self._inflated(data) if data[0] else data, kind)
        except Exception:  # A decoder given arbitrary bytes may raise anything.
            return None

    def joint_state(self, data: bytes) -> tuple[Sequence[str], Sequence[float], float] | None:
        """The names, positions and stamp, or None if the message is damaged.

        Decoding the same names again and again would be most of the work of an import, so a message that
        repeats an earlier one's bytes up to the positions has only its numbers read.
        """
        if data and data[0]:
            data = self._inflated(data)
        for text, names, numbers in self._layouts:
            if data.startswith(text, FRAME_OFFSET) and len(data) >= numbers.size:
                values = numbers.unpack_from(data)
                return names, values[2:], values[0] + values[1] * 1e-9
        message = self.decode(data, JOINT_STATE)
        if message is None:
            return None
        if data.startswith(LITTLE_ENDIAN_CDR):
            self._layouts.appendleft(_layout_of(message, data))
        return message.name, tuple(message.position.tolist()), seconds(message.header.stamp)

    def _inflated(self, data: bytes) -> bytes:
        """A message that was compressed by itself. CDR begins with a zero, and zstd does not."""
        try:
            return next(self._zstd.read_to_iter(data, write_size=MAX_MESSAGE_BYTES), b"")
        except zstandard.ZstdError:
            return b""


def _layout_of(message: Any, data: bytes) -> _Layout:
    """In CDR a string is its length, its bytes and a zero. Lengths align to 4 and doubles to 8."""
    strings = (message.header.frame_id, *message.name)
    end = FRAME_OFFSET + sum(4 + (len(text.encode()) + 4) // 4 * 4 for text in strings) + 2 * 4
    start = end + (4 - end) % 8 if len(message.position) else end
    numbers = struct.Struct(f"<4xiI{start - FRAME_OFFSET}x{len(message.position)}d")
    return _Layout(data[FRAME_OFFSET:end], message.name, numbers)
