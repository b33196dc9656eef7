"""A Pololu Maestro, by its user's guide (0J40). It has only the commands that the Micro 6 has too."""

from __future__ import annotations

from ik_som_ros.simulation.boards.interface import Board

PROTOCOL_ERROR = 1 << 4
_DATA_BYTES = {0x84: 3, 0x87: 3, 0x89: 3, 0x90: 1, 0xA1: 0}
_US_PER_SECOND = 25  # for each count of a speed limit


class MaestroBoard(Board):
    """From the factory, ``dual_port`` is off and ``limits`` are (992, 2000)."""

    def __init__(
        self, channel_count: int = 6, dual_port: bool = True, limits: tuple[int, int] = (400, 2600)
    ) -> None:
        self._channel_count, self._dual_port, self._limits = channel_count, dual_port, limits
        self.reset(0.0)

    def reset(self, now: float) -> None:
        self.pulses = {}
        self._targets: dict[int, float] = {}
        self._speeds: dict[int, int] = {}
        self._command = bytearray()
        self._errors, self._time = 0, now

    def fail(self, error: int) -> None:
        """Any error sends every channel home, which by default is off."""
        self._errors |= error
        self.pulses, self._targets = {}, {}

    def exchange(self, data: bytes, now: float) -> bytes:
        self._ramp(now - self._time)
        self._time = now
        return b"".join(self._take(byte) for byte in data) if self._dual_port else b""

    def _ramp(self, seconds: float) -> None:
        for channel, target in self._targets.items():
            pulse, step = self.pulses.get(channel), _US_PER_SECOND * self._speeds.get(channel, 0) * seconds
            ramps = pulse is not None and self._speeds.get(channel)  # A first move ignores the speed limit.
            self.pulses[channel] = min(max(target, pulse - step), pulse + step) if pulse and ramps else target

    def _take(self, byte: int) -> bytes:
        if bool(byte & 0x80) == bool(self._command):  # a command cut short, or data with no command
            self.fail(PROTOCOL_ERROR)
            self._command.clear()
        if self._command or byte & 0x80:
            self._command.append(byte)
        if not self._command or len(self._command) <= _DATA_BYTES.get(self._command[0], 0):
            return b""
        code, *data = self._command
        self._command.clear()
        return self._obey(code, data)

    def _obey(self, code: int, data: list[int]) -> bytes:
        if code not in _DATA_BYTES or (data and data[0] >= self._channel_count):
            self.fail(PROTOCOL_ERROR)
        elif code == 0xA1:
            errors, self._errors = self._errors, 0
            return errors.to_bytes(2, "little")
        elif code == 0x90:
            return round(4 * self.pulses.get(data[0], 0)).to_bytes(2, "little")
        elif code == 0x87:
            self._speeds[data[0]] = data[1] + 128 * data[2]
        elif code == 0x84:
            self._aim(data[0], (data[1] + 128 * data[2]) / 4)
        return b""

    def _aim(self, channel: int, target: float) -> None:
        if target:
            self._targets[channel] = min(max(target, self._limits[0]), self._limits[1])
            self._ramp(0.0)
        else:
            self._targets.pop(channel, None)
            self.pulses.pop(channel, None)
