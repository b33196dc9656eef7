"""A Lynxmotion SSC-32 or SSC-32U (the SSC-32U user guide, "Commands" and "Advanced Functions")."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from ik_som_ros.errors import HardwareError
from ik_som_ros.hardware.controllers.interface import POWER_ADVICE, Controller, Limits, Pulses, Reading
from ik_som_ros.hardware.link import Link, Silence
from ik_som_ros.hardware.wirings import WIRINGS

CANCEL = b"\x1b"  # discards a half-sent line
READ_STEP_US = WIRINGS["ssc32"].read_step
_SERVO_FRAME_MS = 20
_LEAST_SPEED_LIMIT = 600  # µs/s, about 55°/s


def group_move(pulses: Pulses, milliseconds: int = 0, speeds: Mapping[int, int] | None = None) -> bytes:
    moves = "".join(f"#{c}P{pulse}{f'S{speeds[c]}' if speeds else ''}" for c, pulse in pulses.items())
    return f"{moves}{f'T{milliseconds}' if milliseconds else ''}\r".encode()


class Ssc32(Controller):
    """Reads back one channel an update, which is all that 9600 baud has room for.

    Pulses read back in steps of 10 µs, so a channel that is taken over is left alone until it has to move.
    """

    def __init__(self, link: Link, channels: Sequence[int]) -> None:
        super().__init__(link, channels)
        self._sent: Pulses = {}
        self._earlier: list[Pulses] = []
        self._turn = 0
        # The board spreads each step over the time to the next, which hides a slow update rate.
        self._glide_ms = max(round(1000 * link.seconds_for(self.update_bytes)), _SERVO_FRAME_MS)

    @property
    def update_bytes(self) -> int:
        longest = dict.fromkeys(self.channels, 1500)
        return len(group_move(longest, 100, longest)) + 7

    def greet(self) -> str:
        try:
            found = self.link.ask(CANCEL + b"VER\r", 24, lambda data: re.search(rb"(SSC32[ -~]*)\r", data))
        except Silence as error:
            raise Silence(
                f"no SSC-32 answers on {self.link.wire.name} at {self.link.wire.baud} baud. Check its "
                "power, and make `baud` in the servo map match the board; an SSC-32U ships at 9600."
            ) from error
        return f"Lynxmotion {found[1].decode()}"

    def read(self) -> Reading:
        held = self._steady(lambda: Reading(self._query(self.channels), {})).held
        exact = {c: pulse for c, pulse in self._sent.items() if abs(pulse - held.get(c, 0)) < READ_STEP_US}
        return Reading({**held, **exact}, {})

    def start(self, pulses: Pulses, limits: Limits) -> None:
        held = self.read().held
        self._sent, self._earlier = dict(pulses), []
        if fresh := {channel: pulse for channel, pulse in pulses.items() if channel not in held}:
            first = group_move(fresh)  # A first move must have no time.
            self._write(first)
            self._insist(lambda: self._difference(self.read().held, fresh), lambda: self._write(first))

    def confirm(self) -> Pulses:
        self._turn += 1
        channel = tuple(self._sent)[self._turn % len(self._sent)]
        self._insist(lambda: self._complaint(channel), lambda: self._resend(channel))
        return {}

    def send(self, pulses: Pulses) -> None:
        if changed := {channel: pulse for channel, pulse in pulses.items() if pulse != self._sent[channel]}:
            self.link.wire.write(self._glide(changed))
        self._earlier, self._sent = [*self._earlier[-2:], self._sent], dict(pulses)

    def limp(self) -> None:
        def complaint() -> str:
            return "the SSC-32 did not stop its pulses" if self._query(self.channels) else ""

        off = "".join(f"#{channel}L" for channel in self.channels).encode() + b"\r"
        self._write(off)
        self._insist(complaint, lambda: self._write(off))

    def _glide(self, pulses: Pulses) -> bytes:
        """Nothing checks a line, so each step has a speed limit: a damaged pulse then only creeps."""
        speeds = {
            channel: max(
                math.ceil(1000 * abs(pulse - self._sent[channel]) / self._glide_ms), _LEAST_SPEED_LIMIT
            )
            for channel, pulse in pulses.items()
        }
        return group_move(pulses, self._glide_ms, speeds)

    def _write(self, line: bytes) -> None:
        self.link.wire.write(CANCEL + line)

    def _resend(self, channel: int) -> None:
        self._write(self._glide({channel: self._sent[channel]}))
        self.link.listen(lambda data: None, 2 * self._glide_ms / 1000)

    def _complaint(self, channel: int) -> str:
        if not self._difference(self._query((channel,)), (channel,)):
            return ""
        held = self.read().held
        if channel not in held:
            raise HardwareError(f"channel {channel} stopped: the SSC-32 may have lost power. {POWER_ADVICE}")
        return self._difference(held, (channel,))

    def _difference(self, held: Pulses, channels: Sequence[int] | Pulses) -> str:
        for channel in channels:
            recent = [pulses[channel] for pulses in (*self._earlier, self._sent)]
            if not min(recent) - READ_STEP_US < held.get(channel, 0) < max(recent) + READ_STEP_US:
                return f"the SSC-32 sends {held.get(channel, 0)} µs on channel {channel}, not {recent[-1]}"
        return ""

    def _query(self, channels: Sequence[int]) -> dict[int, int]:
        request = CANCEL + "".join(f"QP{channel}" for channel in channels).encode() + b"\r"
        tens = self.link.ask(
            request, len(channels), lambda data: data if len(data) == len(channels) else None
        )
        pulses = {channel: READ_STEP_US * byte for channel, byte in zip(channels, tens, strict=True)}
        return {c: p for c, p in pulses.items() if WIRINGS["ssc32"].lowest <= p <= WIRINGS["ssc32"].highest}
