"""Requests and replies over a serial port, with bounded retries."""

from __future__ import annotations

import select
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware.ports import PORT_ERRORS, is_simulated, open_port

Reply = TypeVar("Reply")

#: Seconds to wait on each try. The first is short, so that one lost reply hardly shows in a move.
PATIENT = (0.03, 0.05, 0.1, 0.2, 0.5, 1.0)
BRIEF = (0.05, 0.2)
_LONGEST_REPLY = 1024


class Unplugged(HardwareError):
    """The port itself is gone."""


class Silence(HardwareError):
    """No try brought a usable reply."""


class Wire(Protocol):
    """Bytes to and from a controller."""

    name: str
    baud: int
    simulated: bool

    def write(self, data: bytes) -> None: ...
    def read(self, timeout: float) -> bytes: ...
    def now(self) -> float: ...
    def close(self) -> None: ...


class SerialWire:
    """A real port, or a pseudo-terminal."""

    def __init__(self, path: str, baud: int) -> None:
        self._port = open_port(path, baud)
        self._readable = select.poll()
        self._readable.register(self._port, select.POLLIN)
        self.name, self.baud, self.simulated = path, baud, is_simulated(self._port)

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except PORT_ERRORS as error:
            raise self._unplugged() from error

    def read(self, timeout: float) -> bytes:
        """Whatever has arrived, as soon as anything has."""
        try:
            return self._port.read(_LONGEST_REPLY) if self._readable.poll(timeout * 1000) else b""
        except PORT_ERRORS as error:
            raise self._unplugged() from error

    def _unplugged(self) -> Unplugged:
        return Unplugged(f"{self.name} is gone: the cable was pulled, or the board lost power")

    def now(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self._port.close()


class Link:
    """Asks until it is answered. ``errors`` counts each try that failed."""

    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.errors = 0
        self.waits: tuple[float, ...] = PATIENT

    def seconds_for(self, byte_count: int) -> float:
        return 10 * byte_count / self.wire.baud

    def ask(
        self,
        request: bytes,
        reply_size: int,
        parse: Callable[[bytes], Reply | None],
        waits: tuple[float, ...] | None = None,
    ) -> Reply:
        """Send ``request`` until ``parse`` makes something of what came back. It must be safe to repeat."""
        waits = waits or self.waits
        for wait in waits:
            self.wire.read(0)  # What came before the request cannot answer it.
            self.wire.write(request)
            reply = self.listen(parse, wait + self.seconds_for(len(request) + reply_size))
            if reply is not None:
                return reply
            self.errors += 1
        raise Silence(f"the controller on {self.wire.name} did not answer in {len(waits)} tries")

    def listen(self, parse: Callable[[bytes], Reply | None], seconds: float) -> Reply | None:
        """Gather bytes until ``parse`` accepts them, or the time is up."""
        received, deadline = b"", self.wire.now() + seconds
        while True:
            left = deadline - self.wire.now()
            if fresh := self.wire.read(max(left, 0.0)):
                received = (received + fresh)[-_LONGEST_REPLY:]
                if (reply := parse(received)) is not None:
                    return reply
            if left <= 0:
                return None
