"""An Arduino that runs our sketch."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from ik_som_ros.errors import HardwareError
from ik_som_ros.files import shipped
from ik_som_ros.hardware import frames
from ik_som_ros.hardware.controllers.interface import POWER_ADVICE, Controller, Limits, Pulses, Reading
from ik_som_ros.hardware.frames import Frame, Refusal
from ik_som_ros.hardware.link import Link, Silence

BOOT_SECONDS = 4.0
_RESTARTED = f"the board restarted, most likely because its power dipped. {POWER_ADVICE}"
_ACKNOWLEDGEMENT_BYTES = 20
_REFUSALS: dict[int, str] = {
    Refusal.NOT_ENABLED: "the board heard nothing for a second, and holds its position",
    Refusal.OUTSIDE_LIMITS: "the board refused a pulse outside its limits",
    Refusal.NO_OUTPUT: "the PCA9685 does not answer. Check its power, SDA, SCL and address 0x40.",
}


def _upload_advice() -> str:
    return f"Upload the sketch in {shipped('firmware/ik_som_servos')}"


class Arduino(Controller):
    def __init__(self, link: Link, channels: Sequence[int]) -> None:
        super().__init__(link, channels)
        self._sequence = 0

    @property
    def update_bytes(self) -> int:
        return 12 + 8 * len(self.channels) + _ACKNOWLEDGEMENT_BYTES

    def greet(self) -> str:
        version, channel_count = self._identify()
        if version != frames.VERSION:
            raise HardwareError(
                f"wrong firmware: it speaks protocol {version}, not {frames.VERSION}. {_upload_advice()}."
            )
        if absent := [channel for channel in self.channels if channel >= channel_count]:
            raise HardwareError(
                f"the sketch has channels 0 to {channel_count - 1}, and channel {absent[0]} is wanted. "
                "Change the servo map, or build the sketch for a PCA9685."
            )
        return f"Arduino with our sketch, protocol {version}, {channel_count} channels"

    def _identify(self) -> tuple[int, ...]:
        """A running board answers at once. One that opening has reset sends its banner when it is up."""

        def identity(data: bytes) -> tuple[int, ...] | None:
            found = (f.numbers[:2] for f in frames.decode(data) if f.kind in "IB" and len(f.numbers) >= 2)
            return next(found, None)

        request = frames.encode("V", 0)
        for wait in (BOOT_SECONDS / 4, BOOT_SECONDS / 2, BOOT_SECONDS / 4):
            with suppress(Silence):
                return self.link.ask(request, _ACKNOWLEDGEMENT_BYTES, identity, (wait,))
        raise Silence(
            f"no banner from {self.link.wire.name} in {BOOT_SECONDS:g} s: wrong firmware, or another kind of "
            f"controller. {_upload_advice()}, or correct `controller` and `baud` in the servo map."
        )

    def read(self) -> Reading:
        pulses = self._command("Q", reply_size=100).numbers[2:]
        return Reading({c: pulses[c] for c in self.channels if c < len(pulses) and pulses[c]}, {})

    def start(self, pulses: Pulses, limits: Limits) -> None:
        for channel, (low, high) in limits.items():
            self._command("L", channel, low, high)
        self._command("E")
        self.send(pulses)

    def send(self, pulses: Pulses) -> None:
        self._command("S", *(number for pair in pulses.items() for number in pair))

    def hold(self) -> None:
        self._command("H")

    def limp(self) -> None:
        self._command("X")

    def _command(self, kind: str, *numbers: int, reply_size: int = _ACKNOWLEDGEMENT_BYTES) -> Frame:
        self._sequence = self._sequence % 255 + 1
        self._refuse_banner(list(frames.decode(self.link.wire.read(0))))
        reply = self.link.ask(frames.encode(kind, self._sequence, *numbers), reply_size, self._reply)
        if reply.kind == "A":
            return reply
        reason = reply.numbers[0]
        if reason == Refusal.NOT_ENABLED and kind == "S" and not self.read().held:
            raise HardwareError(_RESTARTED)  # Its banner was lost.
        raise HardwareError(_REFUSALS.get(reason) or f"the board refused {kind}. {_upload_advice()}.")

    def _reply(self, data: bytes) -> Frame | None:
        heard = list(frames.decode(data))
        self._refuse_banner(heard)
        return next((f for f in heard if f.kind in "AN" and f.sequence == self._sequence and f.numbers), None)

    @staticmethod
    def _refuse_banner(heard: list[Frame]) -> None:
        if any(frame.kind == "B" for frame in heard):
            raise HardwareError(_RESTARTED)
