"""A Pololu Maestro on its USB command port (user's guide 0J40, sections 4.e and 5.e)."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware.controllers.interface import POWER_ADVICE, Controller, Limits, Pulses, Reading
from ik_som_ros.hardware.link import Link, Silence

SET_TARGET, SET_SPEED, SET_ACCELERATION, GET_POSITION, GET_ERRORS = 0x84, 0x87, 0x89, 0x90, 0xA1
FACTORY_RANGE = (992, 2000)
RANGE_ADVICE = "In the Maestro Control Center, widen each channel's Min and Max from 992 and 2000 µs."
ERRORS = ("signal", "overrun", "buffer full", "CRC", "protocol", "timeout", *["script"] * 3)


def command(code: int, channel: int, value: int) -> bytes:
    return bytes((code, channel, value & 0x7F, value >> 7))


class Maestro(Controller):
    """Uses only what the Micro 6 has too: one target a command, and no moving-state query."""

    def __init__(self, link: Link, channels: Sequence[int]) -> None:
        super().__init__(link, channels)
        self._sent: Pulses = {}

    @property
    def update_bytes(self) -> int:
        return 8 * len(self.channels) + 3

    def greet(self) -> str:
        try:
            self._query(())  # This also clears the errors of earlier days.
        except Silence as error:
            raise Silence(
                f"the Maestro on {self.link.wire.name} does not answer. From the factory it ignores USB "
                'commands: in the Maestro Control Center, set Serial Settings to "USB Dual Port". '
                "Use the first of its two ports."
            ) from error
        return "Pololu Maestro"

    def read(self) -> Reading:
        try:
            return self._steady(lambda: self._query(self.channels))
        except Silence as error:
            raise Silence(f"{error}. Does this Maestro have a channel {max(self.channels)}?") from error

    def start(self, pulses: Pulses, limits: Limits) -> None:
        self._write(pulses)
        # The driver ramps. A ramp of the Maestro's own would bend the path that was checked for obstacles.
        self.link.wire.write(
            b"".join(command(c, ch, 0) for ch in pulses for c in (SET_SPEED, SET_ACCELERATION))
        )
        self._insist(lambda: self._complaint(starting=True), lambda: self._write(pulses))

    def confirm(self) -> Pulses:
        self._insist(self._complaint, lambda: self._write(self._sent))
        return {}

    def send(self, pulses: Pulses) -> None:
        if pulses != self._sent:
            self._write(pulses)

    def limp(self) -> None:
        def complaint() -> str:
            return "the Maestro did not stop its pulses" if self.read().held else ""

        off = dict.fromkeys(self.channels, 0)
        self._write(off)
        self._insist(complaint, lambda: self._write(off))

    def _write(self, pulses: Pulses) -> None:
        self.link.wire.write(b"".join(command(SET_TARGET, c, 4 * pulse) for c, pulse in pulses.items()))
        self._sent = dict(pulses)

    def _complaint(self, starting: bool = False) -> str:
        reading = self._query(tuple(self._sent))
        if not (reading.trouble or reading.held == self._sent):
            reading = self.read()
        if reading.trouble:
            raise HardwareError(reading.trouble)
        for channel, pulse in self._sent.items():
            if channel not in reading.held and not starting:
                raise HardwareError(
                    f"channel {channel} stopped: the Maestro may have lost power. {POWER_ADVICE}"
                )
            if (held := reading.held.get(channel, 0)) != pulse:
                return f"the Maestro sends {held} µs on channel {channel}, not {pulse}. {RANGE_ADVICE}"
        return ""

    def _query(self, channels: Sequence[int]) -> Reading:
        request = b"".join(bytes((GET_POSITION, channel)) for channel in channels) + bytes((GET_ERRORS,))
        size = 2 * len(channels) + 2

        def words(data: bytes) -> tuple[int, ...] | None:
            found = struct.unpack(f"<{size // 2}H", data) if len(data) == size else None
            return found if found and found[-1] < 1 << len(ERRORS) and max(found) < 1 << 14 else None

        *quarters, errors = self.link.ask(request, size, words)
        names = ", ".join(name for bit, name in enumerate(ERRORS) if errors >> bit & 1)
        return Reading(
            {channel: round(value / 4) for channel, value in zip(channels, quarters, strict=True) if value},
            {},
            f"the Maestro reports an error ({names}), and has sent every channel home" if errors else "",
        )
