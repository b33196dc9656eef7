"""The frames of our own wire protocol, such as ``$S 7 0 1500*1A2B``. docs/driver.md defines it."""

from __future__ import annotations

import re
from binascii import crc_hqx
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

VERSION = 1
BANNER_TEXT = b"ik_som_servos "
LONGEST_BODY = 160
MOST_NUMBERS = 33
_FRAME = re.compile(rb"\$([A-Z](?: [0-9]{1,4}){1,%d})\*([0-9A-F]{4})\n" % MOST_NUMBERS)


class Refusal(IntEnum):
    """The reasons in an ``N`` reply."""

    MALFORMED = 1
    NOT_ENABLED = 2
    OUTSIDE_LIMITS = 3
    NO_OUTPUT = 4


class Frame(NamedTuple):
    kind: str
    sequence: int
    numbers: tuple[int, ...]


def encode(kind: str, sequence: int, *numbers: int) -> bytes:
    body = " ".join((kind, str(sequence), *map(str, numbers))).encode()
    return b"$%s*%04X\n" % (body, crc_hqx(body, 0xFFFF))


def decode(data: bytes) -> Iterator[Frame]:
    """Each whole, undamaged frame in some bytes."""
    for body, checksum in _FRAME.findall(data):
        if len(body) <= LONGEST_BODY and crc_hqx(body, 0xFFFF) == int(checksum, 16):
            kind, sequence, *numbers = body.split()
            yield Frame(kind.decode(), int(sequence), tuple(map(int, numbers)))
